"""A stand-in on loopback for the model behind an agent: OpenAI's Chat Completions and Responses, streamed or not.

    with agent_model(monkeypatch) as model:    # OpenAI's clients now find it through the environment
        model.script = [Call("memory_search", query="ferry"), "At nine."]    # these come first, then "Noted."
        ...
        assert "ferry" in model.last

Like the real API, it refuses a history in which a call, an output or a reasoning item has lost its partner.
"""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count


class Call:
    def __init__(self, name, /, **arguments):
        self.function = {"name": name, "arguments": json.dumps(arguments)}


class AgentModel(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        # Each step is words, a `Call`, a list of calls, or a function from the last request's text to one of those.
        self.script = []
        self.requests = []
        # Whether Responses' answers open with a reasoning item.
        self.reasons = False
        self._numbers = count(1)
        self._reasoning_of = {}

    @property
    def last(self):
        """All that the last request told the model, but for the tools' schemas."""
        return json.dumps({**self.requests[-1], "tools": None}, ensure_ascii=False)

    @property
    def outputs(self):
        """The tools' outputs in the last request."""
        items = self.requests[-1].get("messages") or self.requests[-1]["input"]
        return [each.get("output", each.get("content")) for each in items if _answered(each)]

    def fault_in(self, items):
        calls = [each["call_id"] for each in items if each.get("type") == "function_call"]
        calls += [call["id"] for each in items for call in each.get("tool_calls") or ()]
        if sorted(calls) != sorted(filter(None, map(_answered, items))):
            return "The calls and the outputs do not match."
        ids = [each.get("id") for each in items]
        if any(self._reasoning_of[id] not in ids for id in ids if id in self._reasoning_of):
            return "An item was provided without its required reasoning item."
        for each, following in zip(items, [*ids[1:], None], strict=False):
            if each.get("type") == "reasoning" and self._reasoning_of.get(following) != each["id"]:
                return "A reasoning item was provided without its required following item."
        return None

    def step(self):
        """The next answer's words, and its calls by their ids."""
        step = self.script.pop(0) if self.script else "Noted."
        step = step(self.last) if callable(step) else step
        if isinstance(step, str):
            return step, {}
        return None, {self._id("call"): each.function for each in (step if isinstance(step, list) else [step])}

    def completion(self):
        """The whole answer, and the events that stream it."""
        text, calls = self.step()
        listed = [{"index": at, "id": id, "type": "function", "function": calls[id]} for at, id in enumerate(calls)]
        message = {"role": "assistant", "content": text} | ({"tool_calls": listed} if calls else {})
        base = {"id": self._id("chatcmpl"), "created": 1, "model": "stand-in"}
        ending = {"index": 0, "finish_reason": "tool_calls" if calls else "stop"}
        deltas = [message] if calls else [message | {"content": text[:2]}, {"content": text[2:]}]
        choices = [*({"index": 0, "delta": each} for each in deltas), ending | {"delta": {}}]
        events = [base | {"object": "chat.completion.chunk", "choices": [each]} for each in choices]
        return base | {"object": "chat.completion", "choices": [ending | {"message": message}]}, events

    def response(self):
        text, calls = self.step()
        output = [{"type": "function_call", "id": self._id("fc"), "call_id": id, **calls[id]} for id in calls]
        if text:
            content = [{"type": "output_text", "text": text, "annotations": []}]
            output = [{"type": "message", "id": self._id("msg"), "role": "assistant", "content": content}]
        output = [each | {"status": "completed"} for each in output]
        if self.reasons:
            reasoning = {"type": "reasoning", "id": self._id("rs"), "summary": [], "encrypted_content": "sealed"}
            self._reasoning_of |= {each["id"]: reasoning["id"] for each in output}
            output.insert(0, reasoning)
        whole = {"id": self._id("resp"), "object": "response", "created_at": 1, "model": "stand-in", "output": output}
        whole |= {"status": "completed", "parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
        events = [{"type": "response.created", "response": whole | {"output": [], "status": "in_progress"}}]
        for at, item in enumerate(output):
            events.append({"type": "response.output_item.added", "output_index": at, "item": item})
            if item["type"] == "message":
                place = {"item_id": item["id"], "output_index": at, "content_index": 0, "logprobs": []}
                events.append({"type": "response.output_text.delta", "delta": text, **place})
            events.append({"type": "response.output_item.done", "output_index": at, "item": item})
        events.append({"type": "response.completed", "response": whole})
        return whole, [each | {"sequence_number": at} for at, each in enumerate(events)]

    def _id(self, prefix):
        return f"{prefix}_{next(self._numbers)}"


def _answered(item):
    return item["call_id"] if item.get("type") == "function_call_output" else item.get("tool_call_id")


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model, body = self.server, json.loads(self.rfile.read(int(self.headers["content-length"])))
        model.requests.append(body)
        if fault := model.fault_in(body.get("messages") or body["input"]):
            return self.respond(400, "application/json", json.dumps({"error": {"message": fault}}))
        whole, events = model.response() if self.path == "/v1/responses" else model.completion()
        if not body.get("stream"):
            return self.respond(200, "application/json", json.dumps(whole))
        lines = [*map(json.dumps, events), "[DONE]"]
        return self.respond(200, "text/event-stream", "".join(f"data: {each}\n\n" for each in lines))

    def respond(self, status, type, text):
        self.send_response(status)
        self.send_header("content-type", type)
        self.send_header("content-length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def agent_model(monkeypatch):
    with AgentModel() as model:
        threading.Thread(target=model.serve_forever, args=(0.005,), daemon=True).start()
        for name in ("OPENAI_BASE_URL", "OPENAI_API_BASE"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{model.server_port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "none")
        try:
            yield model
        finally:
            model.shutdown()
