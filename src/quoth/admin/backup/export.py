"""A full export: all that a memory holds, as JSON lines and Markdown."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from quoth.admin.backup.files import new_file, scratch_beside, sync_tree
from quoth.admin.backup.memory_copy import MemoryCopy, OnProgress
from quoth.admin.backup.snapshot import snapshot_into
from quoth.admin.backup.working_copy import on_home_or_working_copy
from quoth.chats.conversations import Conversations
from quoth.chats.people import People
from quoth.core.admin import Copied
from quoth.core.errors import InvalidInput
from quoth.core.files import private_folder, sync_folder
from quoth.core.records import Progress
from quoth.core.version import __version__
from quoth.derived import kinds
from quoth.notes.vault import Vault
from quoth.render.escape import json_text
from quoth.render.json import as_json
from quoth.store.scope import SpaceScope

_VERSION = 1


def export(parts: MemoryCopy, folder: Path, only: str | None, progress: OnProgress) -> Copied:
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise InvalidInput(f"{folder} is not an empty folder, and was left as it is. Name a new one.")
    with scratch_beside(parts, folder) as scratch:
        return on_home_or_working_copy(parts, scratch, partial(_export, folder, only, progress), progress)


def _export(folder: Path, only: str | None, progress: OnProgress, parts: MemoryCopy, scratch: Path) -> Copied:
    parts.check_not_empty()
    if only is not None and only not in parts.spaces():
        raise InvalidInput(f"There is no space {only!r}. `quoth status` lists them.")
    staged, messages = private_folder(scratch / "export"), 0
    with snapshot_into(parts, staged, history=False, only=only) as skipped:
        spaces = parts.spaces() if only is None else [only]
        for done, space in enumerate(spaces):
            progress(Progress(phase="exporting", done=done, total=len(spaces), unit="spaces", messages=messages))
            scope = parts.scope(space)
            copy = scope._replace(home=staged)
            written = {name: _write(copy.folder / f"{name}.jsonl", rows) for name, rows in _files(scope, copy)}
            messages += written["messages"] + written["trash"]
    about = {"format": "quoth-export", "version": _VERSION, "quoth": __version__, "created": datetime.now(UTC)}
    _write(staged / "export.json", [about | {"spaces": spaces}])
    sync_tree(staged)
    staged.replace(folder)
    sync_folder(folder.parent)
    notices = tuple(parts.own_vault_notices())
    return Copied(place=str(folder), spaces=len(spaces), messages=messages, skipped=tuple(skipped), notices=notices)


def as_one_document(scope: SpaceScope) -> dict[str, Any]:
    """What the full export holds of one space, with the text of its notes in place of their files."""
    store, vault = scope.store, Vault(scope)
    members = store.member_notes(scope.space)
    notes = [*vault.notes(), *vault.notes(archived=True)] if vault.folder.is_dir() else []
    with store.snapshot():
        document = {name: as_json(list(rows)) for name, rows in _files(scope, scope)}
        return document | {
            "members": [{"id": id, "text": members.read(id)} for id in members.ids()],
            "notes": [{"path": each.path, "text": each.frontmatter + each.body} for each in notes],
        }


def _files(scope: SpaceScope, copy: SpaceScope) -> Iterator[tuple[str, Iterable[Any]]]:
    store, space, space_id = scope.store, scope.space, scope.space_id
    conversations, people = Conversations(store, scope.settings), People(store, scope.settings)
    notes = store.member_note_files(space, copy.home)
    yield "messages", store.exporter.with_markers({space: space_id})
    yield "trash", store.exporter.records(space, space_id, trashed=True)
    yield "forgotten", filter(None, [store.exporter.markers({space: space_id})])
    yield "conversations", conversations.list(space=space) + conversations.list(space=space, trashed=True)
    yield "people", people.list(space=space)
    yield "handles", people.handles(space=space)
    yield from ((kind.export.name, kind.export.rows(scope)) for kind in kinds.KINDS if kind.export)
    yield "rosters", store.rosters.export(space, space_id)
    yield "aliases", store.rosters.aliases.export(space, space_id)
    yield "members", [{"id": id, "file": f"members/{notes.path(id).name}"} for id in notes.ids()]


def _write(path: Path, values: Iterable[Any]) -> int:
    count = 0
    with new_file(path) as file:
        for value in values:
            file.write(f"{json_text(as_json(value))}\n".encode())
            count += 1
    return count
