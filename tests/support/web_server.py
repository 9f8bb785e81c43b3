"""A real server on a free loopback port, and a plain client for it."""

import http.client
import json
import re
import subprocess
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from types import SimpleNamespace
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
    def __init__(self, port, keys, entrance):
        self.port = port
        self.keys = keys
        self.url = f"http://127.0.0.1:{self.port}"
        # The printed address, with the owner's token.
        self.entrance = entrance
        self.cookie = {"Cookie": f"quoth_{self.port}={keys.cookie}"}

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

    def upload(self, *files, query=""):
        body, headers = multipart(self.keys.csrf, *files)
        return self.request("POST", f"/import/upload{query}", body, self.cookie | headers)

    def api(self, token, operation, /, status=200, **body):
        answer = self.request("POST", f"/api/v1/{operation}", json.dumps(body), {"Authorization": f"Bearer {token}"})
        assert answer.status == status, answer.text
        return answer.json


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
        yield Served(server.address.port, server.keys, entrances[0])
    finally:
        server.should_exit = True
        thread.join()


@contextmanager
def started(quoth, *options):
    """`quoth serve` in a process of its own."""
    command = quoth.command("serve", "--port", 0, *options)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline()
            assert address, f"it ended with {process.wait()}: {process.stderr.read()}"
            port, token = re.fullmatch(r"http://127\.0\.0\.1:(\d+)/\?token=([\w-]{43})\n", address).groups()
            site = Served(int(port), SimpleNamespace(token=token, cookie=""), "")
            site.cookie = {"Cookie": site.request("GET", f"/?token={token}").headers["Set-Cookie"].split(";")[0]}
            site.keys.csrf = re.search(r'name="csrf" value="(.*?)"', site.get("/import").text)[1]
            yield process, site
        finally:
            process.kill()


def multipart(csrf, *files):
    """The body and the content type of the import form. Each file is a name and its bytes."""
    parts = [(b'name="csrf"', csrf.encode())]
    parts += [(f'name="files"; filename="{name}"'.encode(), content) for name, content in files]
    body = b"".join(b"--edge\r\nContent-Disposition: form-data; %b\r\n\r\n%b\r\n" % part for part in parts)
    return body + b"--edge--\r\n", {"Content-Type": "multipart/form-data; boundary=edge"}


def planted(field):
    """Markup that would show as an element, run or load if it were not kept as text."""
    return f"{field}\"'></textarea></option><img src=/planted onerror=alert(1)>"


def assert_stays_text(page, *fields):
    assert page.locator("main img, main script, [onerror]").count() == 0
    typed = page.locator("input, textarea").evaluate_all("all => all.map(each => each.value)")
    shown = " ".join([page.locator("main").text_content(), *typed])
    missing = [field for field in fields if planted(field) not in shown]
    assert not missing, f"{page.url} does not show {missing}"
