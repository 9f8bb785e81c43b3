"""A stand-in for the model on loopback, in the protocols of all three hosts.

It takes its steps from `script`: a text is a reply, a `Call` uses a tool, and a `Script` does so in Codex's code mode.
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Call(NamedTuple):
    name: str
    arguments: dict
    # Codex groups a server's tools.
    namespace: str | None = None


class Script(NamedTuple):
    code: str


class Model(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = []
        # The bodies of the agent's own requests.
        self.requests = []
        self._number = 0
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def answer(self, path, body):
        """The events of one answer."""
        self._number += 1
        # A request with no tools is the host's own, for a title or a summary.
        has_tools = body.get("tools") or any("tools" in item for item in body.get("input", ()))
        if has_tools:
            self.requests.append(body)
        step = self.script.pop(0) if has_tools and self.script else "Untitled"
        protocol = _responses if "/responses" in path else _chat if "/chat/completions" in path else _gemini
        return protocol(step, f"id{self._number}")


def _responses(step, id):
    if isinstance(step, Call):
        item = {"type": "function_call", "call_id": id, "name": step.name, "namespace": step.namespace}
        item["arguments"] = json.dumps(step.arguments)
    elif isinstance(step, Script):
        item = {"type": "custom_tool_call", "call_id": id, "name": "exec", "input": step.code}
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step}]}
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    return [
        {"type": "response.created", "response": {"id": id}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": id, "usage": usage}},
    ]


def _chat(step, id):
    if isinstance(step, Call):
        function = {"name": step.name, "arguments": json.dumps(step.arguments)}
        delta, reason = {"tool_calls": [{"index": 0, "id": id, "type": "function", "function": function}]}, "tool_calls"
    else:
        delta, reason = {"content": step}, "stop"
    return [{"id": id, "choices": [{"index": 0, "delta": {"role": "assistant"} | delta, "finish_reason": reason}]}]


def _gemini(step, id):
    part = {"functionCall": {"name": step.name, "args": step.arguments}} if isinstance(step, Call) else {"text": step}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return [{"candidates": [candidate], "usageMetadata": {"promptTokenCount": 1, "totalTokenCount": 2}}]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        events = self.server.answer(self.path, json.loads(self.rfile.read(int(self.headers["content-length"]))))
        is_whole = ":generateContent" in self.path
        content = json.dumps(events[0]) if is_whole else "".join(f"data: {json.dumps(each)}\n\n" for each in events)
        self.send_response(200)
        self.send_header("content-type", "application/json" if is_whole else "text/event-stream")
        self.send_header("content-length", str(len(content)))
        self.end_headers()
        self.wfile.write(content.encode())

    def log_message(self, *arguments):
        pass
