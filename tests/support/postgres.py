"""A real PostgreSQL server of the tests' own, on a free port in a scratch folder."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

PASSWORD = "s3cret-of-the-tests"


def programs():
    """The folder of the server's programs, or None. Debian keeps them off the PATH."""
    if found := shutil.which("pg_ctl"):
        return Path(found).resolve().parent
    installed = Path("/usr/lib/postgresql").glob("*/bin/pg_ctl")
    return max((each.parent for each in installed), key=lambda folder: float(folder.parts[-2]), default=None)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    """`durable=False` turns fsync off, which only a crash of the whole machine could show."""

    def __init__(self, durable=False):
        self.folder = Path(tempfile.mkdtemp(prefix="quoth-postgres-"))
        self.data = self.folder / "data"
        self.port = free_port()
        self._durable = durable
        self._numbers = itertools.count()
        self._drops = []
        # The server refuses to run as root.
        self._user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None

    def __enter__(self):
        (self.folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(self.folder, self._user)
        # This locale sorts unlike SQLite, as most real databases do.
        options = ["--no-sync", "-U", "owner", "--pwfile", self.folder / "password", "-A", "password", "-E", "UTF8"]
        try:
            self._run("initdb", *options, "--locale=C", "--locale-provider=icu", "--icu-locale=en-US")
        except RuntimeError:
            self._run("initdb", *options, "--locale=C")
        settings = f"port = {self.port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''\n"
        settings += "max_connections = 200\n" + ("" if self._durable else "fsync = off\n")
        with (self.data / "postgresql.conf").open("a") as file:
            file.write(settings)
        self.start()
        return self

    def __exit__(self, *exception):
        if (self.data / "postmaster.pid").exists():
            self.stop("immediate")
        for drop in self._drops:
            drop.wait()
        shutil.rmtree(self.folder)

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--timeout=300", "--log", self.folder / "log")

    def stop(self, mode="fast"):
        """`immediate` is a crash: the next start recovers from the log."""
        self._run("pg_ctl", "stop", "--wait", "--timeout=300", "--mode", mode)

    def restart(self, mode="fast"):
        self.stop(mode)
        self.start()

    def url(self, database="postgres", port=None):
        return f"postgresql://owner:{PASSWORD}@127.0.0.1:{port or self.port}/{database}"

    def sql(self, statement, url=None):
        import psycopg

        with psycopg.connect(url or self.url(), autocommit=True, options="-c search_path=quoth") as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def database(self, options=""):
        """The URL of a new, empty database."""
        name = f"memory_{next(self._numbers)}"
        self.sql(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def drop(self, url):
        """In the background, because it waits for a checkpoint."""
        drop = f"DROP DATABASE IF EXISTS {url.rpartition('/')[2]} WITH (FORCE)"
        command = [programs() / "psql", "--no-psqlrc", "--command", drop, self.url()]
        self._drops = [each for each in self._drops if each.poll() is None]
        self._drops.append(subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))

    def _run(self, program, *arguments):
        command = [programs() / program, "--pgdata", self.data, *arguments]
        done = subprocess.run(command, user=self._user, cwd=self.folder, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{program} failed: {done.stdout}{done.stderr}")
