"""Each agent's history where the agent keeps it, among its other files, and as a coding session afterwards."""

import json
import shutil

import pytest
from support.assistants import write
from support.sources import CASES

from quoth.sources.files import DiskFile
from quoth.sources.tools.assistant_files import application_data

CHAT = "User: This is no session.\n\nAssistant: It is a backup, or a note.\n"
# The case's folder below `input`, the host's own folder, where the former lies in that, and files that are not history.
LAYOUTS = {
    "opencode": ("opencode", "~/.local/share/opencode", "", ["auth.json", "tool-output/a.txt", "snapshot/a/b.txt"]),
    "copilot-cli": ("", "~/.copilot", "", ["config.json", "skills/a.md", "session-state/*/plan.md"]),
    "vscode-chat": (
        "",
        "Code",
        "User",
        ["User/History/a/b.txt", "User/globalStorage/state.vscdb", "User/workspaceStorage/*/chatEditingSessions/a.txt"],
    ),
    "cline": (
        "saoudrizwan.claude-dev",
        "Cursor/User/globalStorage/saoudrizwan.claude-dev",
        "",
        ["settings/cline_mcp_settings.json", "checkpoints/a.txt", "tasks/*/focus_chain.md"],
    ),
    "pi": ("", "~/.pi", "agent", ["agent/auth.json", "agent/skills/a.md"]),
    "specstory": ("allotment/.specstory", "~/allotment/.specstory", "", ["ai_rules_backups/a.md", "cli/config.toml"]),
}
RESUMERS = {"opencode": "opencode", "copilot-cli": "copilot", "pi": "pi", "specstory": "claude"}
EDITS = {"opencode": "loans.py"}


@pytest.fixture(params=LAYOUTS)
def source(request):
    return request.param


@pytest.fixture
def folder(source, user_home):
    inside, place, below, others = LAYOUTS[source]
    folder = user_home / place[2:] if place.startswith("~") else application_data() / place
    shutil.copytree(CASES / f"{source}-clean" / "input" / inside, folder / below)
    for other in others:
        parent, star, name = other.rpartition("*/")
        write((next((folder / parent).iterdir()) if star else folder) / name, CHAT)
    return folder


def texts_of(source):
    return [each["text"] for each in json.loads((CASES / f"{source}-clean" / "case.json").read_text())["messages"]]


def agents_view(memory, share="none"):
    return memory.showing(memory.shared_kinds(share=share)).conversations.list()


def test_the_hosts_folder_gives_its_history_and_nothing_else_is_opened(source, folder, quoth, monkeypatch):
    opened, open_file = set(), DiskFile.open
    monkeypatch.setattr(DiskFile, "open", lambda file: opened.add(file.path) or open_file(file))
    quoth("import", folder)
    assert [each["text"] for each in quoth.records() if each["kind"] == "message"] == texts_of(source)
    assert opened and not [path for path in opened if path.read_bytes() == CHAT.encode()]


def test_the_history_is_found_unasked(source, folder, memory):
    assert [each.source for each in memory.imports.discover()] == ([] if source == "specstory" else [source])


def test_it_is_a_coding_session(source, folder, memory, quoth):
    memory.imports.run(folder)
    (conversation,) = memory.conversations.list()
    assert conversation.project and " · " not in conversation.title
    assert agents_view(memory) == [conversation]
    assert quoth.json("sessions", conversation.ref)["sessions"][0]["work"]["goal"]["text"] == texts_of(source)[0]
    if source in RESUMERS:
        assert memory.resume_command(conversation.ref).arguments[::2] == (RESUMERS[source], conversation.source_id)
    else:
        assert "quoth read" in quoth("resume", conversation.ref, status=2).err
    if source in EDITS:
        assert quoth.json("sessions", "--file", EDITS[source])["sessions"]


def test_an_excluded_project_stays_out(folder, memory):
    memory.imports.run(folder, space="other")
    memory.capture().exclusions.exclude(project=next(iter(memory.export(space="other")))["project"])
    assert memory.imports.run(folder).added == 0


def test_geminis_takeout_is_private(memory):
    memory.imports.run(CASES / "gemini-takeout-clean" / "input")
    assert not agents_view(memory) and agents_view(memory, "ai-chats")
