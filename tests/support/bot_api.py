"""A stand-in for Telegram's Bot API on loopback: it hands out updates, takes messages and serves files."""

import json
import threading
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote

TOKEN = "4242:stand-in"
BOT = {"id": 4242, "is_bot": True, "first_name": "Memo", "username": "MemoBot"}
# 2025-03-01 12:00 UTC. Each event comes a minute after the last.
START = 1_740_830_400
_ONLY_ON_REQUEST = ("chat_member", "message_reaction", "message_reaction_count")


class Refused(Exception):
    pass


class BotApi(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.updates = []
        # The id of the first update that the bot has not confirmed.
        self.offset = 0
        # The parameters of each sendMessage, and the messages that they became.
        self.calls, self.sent = [], []
        # Contents by file id, and the ids that getFile was asked for.
        self.files, self.requested = {}, []
        self._chats, self._last_ids, self._time = {}, Counter(), START - 60
        self._changed = threading.Condition()
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()

    def tick(self):
        self._time += 60
        return self._time

    def message(self, chat, sender, text=None, **fields):
        """A new message in a chat, which the bot is not told of."""
        with self._changed:
            self._chats[chat["id"]] = chat
            self._last_ids[chat["id"]] += 1
            message = {"message_id": self._last_ids[chat["id"]], "date": self.tick(), "chat": chat, "from": sender}
        return message | ({"text": text} if text else {}) | fields

    def deliver(self, **update):
        with self._changed:
            self.updates.append({"update_id": len(self.updates), **update})
            self._changed.notify_all()

    def post(self, chat, sender, text=None, **fields):
        self.deliver(message=(message := self.message(chat, sender, text, **fields)))
        return message

    def edit(self, message, **fields):
        self.deliver(edited_message=message | fields | {"edit_date": self.tick()})

    def set_status(self, chat, user, status, **fields):
        change = {"old_chat_member": {"status": "member", "user": user}}
        change["new_chat_member"] = {"status": status, "user": user, **fields}
        self.deliver(chat_member={"chat": chat, "from": user, "date": self.tick(), **change})

    def wait_for(self, condition):
        with self._changed:
            assert self._changed.wait_for(condition, 60), "The bot did not get that far."

    def call(self, method, given):
        methods = {"getMe": lambda _: BOT, "deleteWebhook": lambda _: True}
        methods |= {"getUpdates": self._updates, "sendMessage": self._send, "getFile": self._file}
        with self._changed:
            result = methods[method](given)
            self._changed.notify_all()
        return result

    def _updates(self, given):
        self.offset = max(self.offset, int(given.get("offset", 0)))
        self._changed.notify_all()
        allowed = json.loads(given.get("allowed_updates", "[]"))

        def waiting():
            kinds = ((update, list(update)[1]) for update in self.updates[self.offset :])
            return [each for each, kind in kinds if (kind in allowed if allowed else kind not in _ONLY_ON_REQUEST)]

        return self._changed.wait_for(waiting, min(float(given.get("timeout", 0)), 1))[:100]

    def _send(self, given):
        if not 0 < len(given["text"].strip()) <= 4096:
            raise Refused("message is too long" if given["text"].strip() else "message text is empty")
        self.calls.append(given)
        self.sent.append(self.message(self._chats[int(given["chat_id"])], BOT, given["text"].strip()))
        return self.sent[-1]

    def _file(self, given):
        self.requested.append(id := given["file_id"])
        if id not in self.files:
            raise Refused("invalid file_id")
        return {"file_id": id, "file_unique_id": id, "file_path": f"stand-in-files/{id}"}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.respond(200, self.server.files[unquote(self.path).removeprefix(f"/file/bot{TOKEN}/stand-in-files/")])

    def do_POST(self):
        given = dict(parse_qsl(self.rfile.read(int(self.headers.get("content-length", 0))).decode()))
        try:
            status, body = 200, {"ok": True, "result": self.server.call(self.path.removeprefix(f"/bot{TOKEN}/"), given)}
        except Refused as error:
            status, body = 400, {"ok": False, "error_code": 400, "description": f"Bad Request: {error}"}
        self.respond(status, json.dumps(body).encode())

    def respond(self, status, content):
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("content-length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *arguments):
        pass
