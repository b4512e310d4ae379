"""A stdio server with one tool. It notes each method that it is sent, beside its own folder."""

import json
import sys
from pathlib import Path

TOOL = {
    "name": "read",
    "description": "Read a note.",
    "inputSchema": {"type": "object", "properties": {}},
    "annotations": {"readOnlyHint": True},
}

for line in sys.stdin:
    asked = json.loads(line)
    with Path(sys.argv[0]).parents[1].joinpath("methods").open("a") as file:
        print(asked.get("method"), file=file)
    results = {
        "initialize": {
            "protocolVersion": asked.get("params", {}).get("protocolVersion"),
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "notes", "version": "1"},
        },
        "tools/list": {"tools": [TOOL]},
        "tools/call": {"content": [{"type": "text", "text": "Buy milk."}]},
    }
    if "id" in asked:
        answer = {"error": {"code": -32601, "message": "No such method."}}
        answer = {"result": results[asked["method"]]} if asked["method"] in results else answer
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **answer}), flush=True)
