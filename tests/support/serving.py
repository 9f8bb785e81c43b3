"""A real server on a free loopback port, and a plain client for it."""

import http.client
import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import urlencode

from quoth.web.server import Server


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self):
        return json.loads(self.text)


class Served:
    def __init__(self, server, entrance):
        self.port = server.address.port
        self.keys = server.keys
        self.url = f"http://127.0.0.1:{self.port}"
        # The printed address, with the owner's token.
        self.entrance = entrance
        self.cookie = {"Cookie": f"quoth_{self.port}={server.keys.cookie}"}

    def request(self, method, path, body=None, headers=None):
        """With no credentials but those in `headers`. Redirects are not followed."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read().decode())
        finally:
            connection.close()

    def get(self, path):
        """As the owner."""
        return self.request("GET", path, headers=self.cookie)

    def post(self, path, /, **fields):
        """As the owner, with the CSRF token."""
        form = urlencode({"csrf": self.keys.csrf} | fields, doseq=True)
        return self.request("POST", path, form, self.cookie | {"Content-Type": "application/x-www-form-urlencoded"})


@contextmanager
def serving(memory, space=None, public=None):
    entrances, settled = [], threading.Event()
    server = Server(memory, space, "127.0.0.1", 0, public, lambda address: (entrances.append(address), settled.set()))

    def run():
        try:
            server.run()
        finally:
            settled.set()

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    settled.wait()
    try:
        yield Served(server, entrances[0])
    finally:
        server.should_exit = True
        thread.join()
