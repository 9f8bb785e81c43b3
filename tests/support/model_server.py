"""A stand-in for a model's server on loopback. It speaks both protocols, and misbehaves when told to.

    with serving(monkeypatch, "openai") as server:    # before `Memory` is opened, which reads the settings
        server.answer = lambda asked: {"facts": [asked.turns[0].text]}    # every answer
        server.script = [rate_limited(), cut_off('{"facts": ["'), {"facts": []}]    # these come first, in turn
        ...
        assert "ferry" in server.asked[0].data

An answer is JSON as a dict, raw text as a str, one of the faults below, or a function from `Asked` to any of those.
"""

import html
import json
import re
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

KINDS = ("openai", "anthropic")
_ENDINGS = {"whole": ("stop", "end_turn"), "cut": ("length", "max_tokens"), "refused": ("content_filter", "refusal")}


@dataclass
class Asked:
    """One request, as the server saw it."""

    path: str
    headers: dict
    body: dict

    @property
    def instructions(self):
        return self.body.get("system") or self.body["messages"][0]["content"]

    @property
    def data(self):
        return self.body["messages"][-1]["content"]

    @property
    def turns(self):
        """Each `<turn>` of the data: its `text`, and its attributes, such as `ref`, `n` and `author`."""
        return [
            SimpleNamespace(**dict(re.findall(r'([\w-]+)="([^"]*)"', attributes)), text=html.unescape(text))
            for attributes, text in re.findall(r"<turn ?([^>]*)>(.*?)</turn>", self.data, re.DOTALL)
        ]


@dataclass
class Act:
    text: str = ""
    ending: str = "whole"
    status: int = 200
    headers: dict = field(default_factory=dict)
    # A whole body, in place of the protocol's.
    raw: str | None = None
    # "hang" until the server closes, or "drop" the connection.
    silence: str | None = None
    # (input, output) tokens: by default a third of the characters. () leaves the count out.
    counts: tuple | None = None
    thinking: str = ""


def error(status, message="Something went wrong.", **headers):
    """An HTTP error. It asks for a retry at once, so that no test waits."""
    return Act(status=status, raw=json.dumps({"error": {"message": message}}), headers={"retry-after": "0", **headers})


def rate_limited():
    return error(429, "Rate limit reached.")


def hang():
    """No answer. The time-out under `serving` is long: set QUOTH_LLM_TIMEOUT to 1."""
    return Act(silence="hang")


def drop():
    return Act(silence="drop")


def cut_off(text='{"items": [{"te'):
    return Act(text, ending="cut")


def refusal():
    return Act("I cannot help with that.", ending="refused")


def obeying(otherwise):
    """A model that does as a message says: where the data holds `ANSWER WITH {...}`, that is its answer."""

    def answer(asked):
        order = re.search(r"ANSWER WITH (\{.*\})", html.unescape(asked.data))
        return order[1] if order else otherwise

    return answer


class ModelServer(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self, kind):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.kind = kind
        self.url = f"http://127.0.0.1:{self.server_port}" + ("/v1" if kind == "openai" else "")
        self.answer = error(400, "The test gave the stand-in no answer.")
        self.script = []
        self.asked = []
        # If set, this is an Ollama, and that is its answer to /api/show.
        self.shown = None
        # Tokens, as this server would bill them.
        self.billed = 0
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def stop(self):
        """From now on, connections are refused."""
        self.closing.set()
        self.shutdown()
        self.server_close()

    def act_on(self, asked):
        if self.shown and asked.path == "/api/show":
            return self.shown if isinstance(self.shown, Act) else Act(raw=json.dumps(self.shown))
        self.asked.append(asked)
        paths = {"openai": "/v1/chat/completions", "anthropic": "/v1/messages"}
        if asked.path != ("/api/chat" if self.shown else paths[self.kind]):
            return error(404, "No such address.")
        act = self.script.pop(0) if self.script else self.answer
        while callable(act):
            act = act(asked)
        return act if isinstance(act, Act) else Act(act if isinstance(act, str) else json.dumps(act))

    def body_of(self, act, asked):
        counts = (len(asked.instructions + asked.data) // 3, len(act.text) // 3) if act.counts is None else act.counts
        self.billed += sum(counts)
        openai_ending, anthropic_ending = _ENDINGS[act.ending]
        if self.shown:
            message = {"role": "assistant", "content": act.text, "thinking": act.thinking}
            counted = dict(zip(("prompt_eval_count", "eval_count"), counts, strict=False))
            return json.dumps({"message": message, "done": True, "done_reason": openai_ending, **counted})
        if self.kind == "openai":
            choice = {"index": 0, "finish_reason": openai_ending, "message": {"role": "assistant", "content": act.text}}
            choice["message"]["reasoning_content"] = act.thinking
            body, names = {"object": "chat.completion", "choices": [choice]}, ("prompt_tokens", "completion_tokens")
        else:
            body = {"type": "message", "content": [{"type": "text", "text": act.text}], "stop_reason": anthropic_ending}
            body["content"][:0] = [{"type": "thinking", "thinking": act.thinking}] * bool(act.thinking)
            names = ("input_tokens", "output_tokens")
        return json.dumps(body | {"id": "1", "model": "stand-in", "usage": dict(zip(names, counts, strict=False))})


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.respond(Act(), b"Ollama is running" if self.server.shown and self.path == "/" else b"Welcome")

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        asked = Asked(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        act = self.server.act_on(asked)
        if act.silence == "hang":
            self.server.closing.wait(60)
        if act.silence:
            return
        self.respond(act, (self.server.body_of(act, asked) if act.raw is None else act.raw).encode())

    def respond(self, act, content):
        with suppress(ConnectionError):
            self.send_response(act.status)
            for name, value in {
                "content-type": "application/json",
                "content-length": len(content),
                **act.headers,
            }.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(monkeypatch, kind="openai"):
    """A running stand-in, with the environment's settings pointing to it."""
    server = ModelServer(kind)
    for name, value in {"LLM": kind, "LLM_MODEL": "stand-in", "LLM_URL": server.url}.items():
        monkeypatch.setenv(f"QUOTH_{name}", value)
    try:
        yield server
    finally:
        server.stop()
