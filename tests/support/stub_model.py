"""Run a command beside a model that calls one MCP tool, once, in any of four vendors' dialects.

    python stub_model.py PORT SERVER TOOL HEARD COMMAND...

Every request goes to the file HEARD. It is a program, so that it can run in the client's namespace.
"""

import fcntl
import json
import socket
import struct
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CALL_ID = "call_of_the_stub"
DONE = "The stub is done."


def anthropic(server, tool):
    usage = {"input_tokens": 1, "output_tokens": 1}
    block = {"type": "tool_use", "id": CALL_ID, "name": f"mcp__{server}__{tool}", "input": {}}
    delta = {"type": "input_json_delta", "partial_json": "{}"}
    if not tool:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": DONE}
    message = {
        "id": f"m{tool}",
        "type": "message",
        "role": "assistant",
        "model": "stub",
        "content": [],
    }
    reason = "tool_use" if tool else "end_turn"
    return [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    ]


def responses(server, tool):
    item = {"type": "function_call", "call_id": CALL_ID, "namespace": f"mcp__{server}"}
    item |= {"name": tool, "arguments": "{}"}
    if not tool:
        content = [{"type": "output_text", "text": DONE}]
        item = {"type": "message", "role": "assistant", "content": content}
    return [
        {"type": "response.created", "response": {"id": "r"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "r"}},
    ]


def completions(server, tool):
    function = {"name": f"{server}-{tool}", "arguments": "{}"}
    calls = [{"index": 0, "id": CALL_ID, "type": "function", "function": function}]
    delta = {"role": "assistant"} | ({"tool_calls": calls} if tool else {"content": DONE})
    chunk = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "stub"}
    ending = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if tool else "stop"}
    return [chunk | {"choices": [{"index": 0, "delta": delta}]}, chunk | {"choices": [ending]}]


def gemini(server, tool):
    call = {"id": CALL_ID, "name": f"mcp_{server}_{tool}", "args": {}}
    parts = [{"functionCall": call} if tool else {"text": DONE}]
    return [
        {"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}]}
    ]


DIALECTS = {
    "/v1/messages": anthropic,
    "/v1/responses": responses,
    "/chat/completions": completions,
    "streamGenerateContent": gemini,
}


class Model(BaseHTTPRequestHandler):
    has_called = False

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        with open(sys.argv[4], "ab") as heard:
            heard.write(body + b"\n")
        dialect = next((it for route, it in DIALECTS.items() if route in self.path), None)
        if not dialect or "count_tokens" in self.path:
            self.send_error(404)
            return
        calls = bool(json.loads(body).get("tools")) and not Model.has_called
        Model.has_called |= calls
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in dialect(sys.argv[2], sys.argv[3] if calls else ""):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        if dialect is completions:
            self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, *_):
        pass


def raise_loopback():
    set_flags, up_and_loopback = 0x8914, 0x9
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, set_flags, struct.pack("16sH22x", b"lo", up_and_loopback))


if __name__ == "__main__":
    raise_loopback()
    model = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Model)
    threading.Thread(target=model.serve_forever, daemon=True).start()
    sys.exit(subprocess.call(sys.argv[5:]))
