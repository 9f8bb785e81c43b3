import os
import subprocess

import pytest


@pytest.fixture
def vault(memory):
    return memory.vault()


@pytest.fixture
def folder(tmp_path):
    """A user's own vault."""
    (tmp_path / "mine").mkdir()
    return tmp_path / "mine"


@pytest.fixture
def fill():
    def write(root, files):
        for path, content in files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(content.encode() if isinstance(content, str) else content)

    return write


@pytest.fixture
def valid():
    """The least that the contract asks for."""
    return {"summary": "Rebase before merging.", "type": "Playbook", "tags": ["tool/git"]}


@pytest.fixture
def git():
    def run(root, *args):
        clean = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        command = ["git", "-c", "user.name=Ana", "-c", "user.email=ana@example.org", *args]
        return subprocess.run(command, cwd=root, env=clean, check=True, capture_output=True, text=True).stdout

    return run
