"""A stand-in for the hub on loopback, which serves the real model's files under any name."""

import os
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from quoth.search.vectors.model_files import locate
from support.search import need_model


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder = locate(need_model()).folder
        self.requests = []
        # The status of every answer, if it is to be a failure.
        self.fault = None
        # Called when half of the weights are sent. The connection then breaks.
        self.halfway = None

    def environment(self, cache):
        ours = {"HF_ENDPOINT": f"http://127.0.0.1:{self.server_port}", "HF_HOME": str(cache), "NO_PROXY": "127.0.0.1"}
        return {name: value for name, value in os.environ.items() if not name.startswith("HF_")} | ours


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(self.path)
        revision, _, name = self.path.partition("/resolve/")[2].partition("/")
        file = self.server.folder / name
        content = file.read_bytes() if file.is_file() else b""
        self.send_response(self.server.fault or (200 if content else 404))
        self.send_header("X-Repo-Commit", "a" * 40 if revision == "main" else revision)
        self.send_header("ETag", f'"{len(content):x}"')
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content

    def do_GET(self):
        content, halfway = self.do_HEAD(), self.path.endswith(".onnx") and self.server.halfway
        with suppress(ConnectionError):
            self.wfile.write(content[: len(content) // 2] if halfway else content)
        if halfway:
            halfway()

    def log_message(self, *args):
        pass


@contextmanager
def serving_hub():
    with Hub() as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        try:
            yield hub
        finally:
            hub.shutdown()
