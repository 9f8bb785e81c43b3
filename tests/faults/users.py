"""The crowd's users. Each drives real processes of one front end, until the time is up."""

import http.client
import json
import os
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from random import Random
from urllib.parse import urlsplit

import anyio
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from support.hosts import Live

from faults.facts import Fault, said, sentence
from faults.works import write_native
from quoth import Memory

_PATIENCE_SECONDS = 600
_TURNS_OF_A_SESSION = 25


class User:
    def __init__(self, crowd, name):
        self.crowd = crowd
        self.name = name
        self.random = Random(f"{crowd.seed}/{name}")
        self.acknowledged = []
        # The seconds that each call took.
        self.calls = []
        self.faults = []
        self._said = 0

    def rounds(self, pause):
        """At least two, however slow the machine. All users start their second together, or some would never meet."""
        number = 0
        while number < 2 or not self.crowd.is_over():
            yield number
            if number == 0:
                self.crowd.wait_for_all()
            number += 1
            self.crowd.rest(pause * self.random.uniform(0.5, 1.5))

    def sentence(self):
        self._said += 1
        return sentence(self.random, self.name, self._said)

    @contextmanager
    def timed(self):
        start = time.monotonic()
        yield
        self.calls.append(time.monotonic() - start)

    def expect(self, is_fine, detail, kind="error"):
        if not is_fine:
            self.faults.append(Fault(kind, f"{self.name}: {detail}"))
        return is_fine

    def command(self, *words):
        return [sys.executable, "-m", "quoth", *map(str, words), "--home", str(self.crowd.home)]

    def quoth(self, *words, input=""):
        with self.timed():
            done = subprocess.run(
                self.command(*words), input=input, capture_output=True, encoding="utf-8", timeout=_PATIENCE_SECONDS
            )
        return self.expect(not done.returncode, f"{words[0]}: {done.stderr}{done.stdout[-500:]}")

    @contextmanager
    def server_log(self):
        with (self.crowd.folder / f"{self.name}.log").open("w+", encoding="utf-8") as log:
            yield log
            log.seek(0)
            written = log.read()
        self.expect(not any(word in written for word in ("Traceback", "locked", "Try again")), written[-2000:])


def hooks(user, host):
    for number in user.rounds(0.7):
        if number % _TURNS_OF_A_SESSION == 0:
            live = Live(host, user.crowd.folder, session=f"{user.random.getrandbits(32):08x}-0000-4000-8000-{0:012}")
            user.quoth("hook", input=live.event("start"))
        texts = user.sentence(), user.sentence()
        live.say(*texts)
        if user.quoth("hook", input=live.event("stop")):
            user.acknowledged += map(said, texts)


def agent(user):
    async def call(client, tool, **arguments):
        with user.timed():
            result = await client.call_tool(tool, arguments)
        text = "".join(block.text for block in result.content)
        return text if user.expect(not result.is_error, f"{tool}: {text}") else None

    async def talk(log):
        # The site's bot writes in the same conversation, which hides it from an agent that does not see bots.
        program, *words = user.command("mcp", "--share", "bots")
        server = StdioServerParameters(command=program, args=words, env=dict(os.environ))
        async with Client(stdio_client(server, log)) as client:
            for number in user.rounds(0.3):
                text = user.sentence()
                word = text.split()[0]
                if await call(client, "memory_record", conversation="shared", text=text, author_id=user.name):
                    user.acknowledged.append(said(text))
                if answer := await call(client, "memory_search", query=word):
                    user.expect(text in answer or "behind" in answer, f"{word} was not found: {answer}", "lost")
                if number % 10 == 0:
                    await call(client, "member_note", action="replace", member=user.name, text=text)

    with user.server_log() as log:
        anyio.run(talk, log)


def importer(user):
    crowd = user.crowd
    for number in user.rounds(crowd.seconds / 20):
        texts = [user.sentence() for _ in range(crowd.import_size)]
        path = write_native(crowd.folder / f"export-{number}.jsonl", texts, chats=10)
        with crowd.bulk_work:
            if user.quoth("import", path, "--no-embed"):
                user.acknowledged += map(said, texts)
        path.unlink()


def searcher(user):
    for _ in user.rounds(1):
        user.quoth("search", user.sentence().partition(" ")[2])


def site(user):
    """A bot on the JSON API, and the owner on the pages."""

    def request(path, headers, body=None):
        with user.timed(), closing(http.client.HTTPConnection(address.netloc, timeout=_PATIENCE_SECONDS)) as line:
            line.request("POST" if body else "GET", path, body and json.dumps(body), headers)
            answer = line.getresponse()
            text = answer.read().decode()
        return answer if user.expect(answer.status < 400, f"{path}: {answer.status} {text[-500:]}") else None

    with Memory(user.crowd.home) as memory:
        bot = {"Authorization": f"Bearer {memory.tokens.create('bot')[1]}"}
    with (
        user.server_log() as log,
        subprocess.Popen(user.command("serve", "--port", 0), stdout=subprocess.PIPE, stderr=log, text=True) as server,
    ):
        try:
            address = urlsplit(server.stdout.readline().strip())
            owner = {"Cookie": request(f"/?{address.query}", {}).headers["Set-Cookie"].partition(";")[0]}
            for _ in user.rounds(0.3):
                text = user.sentence()
                if request("/api/v1/record", bot, {"conversation": "shared", "text": text, "author_id": "visitor"}):
                    user.acknowledged.append(said(text))
                request(user.random.choice(("/", "/conversations", "/review", "/search?q=ferry")), owner)
        finally:
            server.terminate()


def owner(user):
    crowd = user.crowd
    for number in user.rounds(crowd.seconds / 6):
        text = user.sentence()
        with Memory(crowd.home) as memory:
            memory.agent().record("diary", text)
        user.quoth("backup", crowd.folder / f"backup-{number}.tar.gz")
        with crowd.bulk_work:
            if user.quoth("forget", "--matching", text.split()[0], "--yes"):
                crowd.forgotten.append(said(text))
        user.quoth("check")
