"""A legacy stdio server with many faults. It logs each call to the file that it is given."""

import json
import os
import sys
import time

COUNT = {"type": "object", "properties": {"count": {"type": "integer"}}, "required": ["count"]}
TOOLS = {
    "get_count": {"outputSchema": COUNT},
    "get_far": {"outputSchema": {"$ref": os.environ.get("REF", "#/none")}},
    "get_missing": {},
    "get_next": {"annotations": {"idempotentHint": True}},
    "get_slow": {},
    "delete_all": {},
}
print("Listening with", os.environ.get("API_TOKEN"), flush=True)
for line in sys.stdin:
    message = json.loads(line)
    method, params = message.get("method"), message.get("params", {})
    if method == "server/discover":
        sys.exit("unknown method")
    elif method == "initialize":
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "method": "roots/list"}))
        result = {"protocolVersion": "2024-11-05", "capabilities": {"tools": {}}}
    elif method == "tools/list":
        tools = [{"name": k, "inputSchema": {"type": "object"}, **v} for k, v in TOOLS.items()]
        result = {"tools": tools}
    elif method == "notifications/cancelled":
        message, result = {"id": params["requestId"]}, {"content": []}
    elif method == "tools/call":
        with open(sys.argv[1], "a") as log:
            print(params["name"], file=log)
        if params["name"] == "get_slow":
            continue
        text = "Error: no such file" if params["name"] == "get_missing" else str(time.time_ns())
        result = {"content": [{"type": "text", "text": text}], "structuredContent": {"count": "3"}}
    else:
        continue
    print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
