"""A TCP relay in front of the tests' PostgreSQL, which can lose a connection at a commit, hang, or refuse."""

import socket
import threading
from contextlib import suppress

# A closing client sends it and waits for nothing, so it can arrive after the test has gone on.
_GOODBYE = b"X\0\0\0\4"


class Relay:
    """`cut` is what happens to the next commit: its request is lost, its answer is, or the client alone hangs up."""

    def __init__(self, server_port):
        self._server_port = server_port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = []
        self.port = self._listener.getsockname()[1]
        self.cut = None
        self.at = b"; COMMIT"
        self.on_cut = lambda: None
        self.cuts = 0
        # Whether a cut leaves both ends open, with nothing more passed on.
        self.is_silent = False
        # While it hangs, requests are swallowed, and counted.
        self.hangs = False
        self.swallowed = 0
        self.refuses = False

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *exception):
        _hang_up(self._listener, *self._sockets)
        for each in (self._listener, *self._sockets):
            each.close()

    def go_down(self):
        self.refuses = True
        _hang_up(*self._sockets)

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                try:
                    if self.refuses:
                        raise ConnectionRefusedError
                    server = socket.create_connection(("127.0.0.1", self._server_port))
                except OSError:
                    client.close()
                    continue
                self._sockets += [client, server]
                answer_lost = threading.Event()
                for direction in (self._upward, self._downward):
                    threading.Thread(target=direction, args=(client, server, answer_lost), daemon=True).start()

    def _upward(self, client, server, answer_lost):
        with suppress(OSError):
            while data := client.recv(65536):
                if self.hangs:
                    self.swallowed += data != _GOODBYE
                    continue
                if self.cut and self.at in data:
                    cut, self.cut = self.cut, None
                    if cut != "answer":
                        return self._lose(client, *([server] if cut == "request" else []))
                    answer_lost.set()
                server.sendall(data)
        _hang_up(server)

    def _downward(self, client, server, answer_lost):
        with suppress(OSError):
            while data := server.recv(65536):
                if answer_lost.is_set():
                    return self._lose(client, server)
                client.sendall(data)
        _hang_up(client)

    def _lose(self, *sockets):
        self.cuts += 1
        self.on_cut()
        if not self.is_silent:
            _hang_up(*sockets)


def _hang_up(*sockets):
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
