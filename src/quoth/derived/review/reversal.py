"""What undoing an acceptance takes out of the record, and which files it writes."""

from typing import NamedTuple

from quoth.core.errors import InvalidInput, QuothError
from quoth.core.notes import FileChange, Stale
from quoth.core.review import Proposal
from quoth.derived.profile import confidence
from quoth.notes.vault import Vault, archive
from quoth.notes.vault.files import ARCHIVE, current
from quoth.notes.vault.links import is_note
from quoth.notes.vault.merging import merged, same_lines
from quoth.notes.vault.parser import parse_note, version_of
from quoth.store.scope import SpaceScope
from quoth.store.undos import WrittenFile


class Reversal(NamedTuple):
    # The files that undo it, and those that would then make the change again.
    undo: list[FileChange]
    redo: list[FileChange]


def remove_fact(scope: SpaceScope, id: int, proposal: Proposal) -> None:
    """Take out a task, a link or a preference. Needs a transaction."""
    store = scope.store
    store.tasks.delete(id)
    store.links.delete(id)
    store.proposals.undos.remove_unused_people(id)
    if preference_id := store.proposals.untie_from_preference(id):
        preferences = store.preferences
        preferences.uncite(preference_id, id, proposal.decided_by or "")
        left = [each.observation for each in preferences.evidence([preference_id])]
        if any(each.action != "contradict" for each in left):
            preferences.replace(
                preference_id, confidence.replayed(preferences.all(scope.space_id)[preference_id], left)
            )
        else:
            preferences.delete(preference_id)


def of_notes(scope: SpaceScope, vault: Vault, id: int, proposal: Proposal) -> Reversal:
    """Plan the undo of a decision or a change. Later edits stay. Raises Stale if one of them would be lost."""
    vault.check_folder()
    written = scope.store.proposals.undos.files(id)
    # Nothing is kept of what an older release accepted, or of notes in which something was forgotten.
    if not written and proposal.kind == "decision":
        return Reversal(_archived(vault, proposal.result or ""), [])
    reversal = Reversal([], [])
    written = written or _committed(vault, proposal)
    for file in written:
        now = current(vault.folder, file.path)
        moved = _moved_to(vault, file.path, file.after) if now is None and file.after else None
        # A rename that was taken back by hand has left the note at one of the change's own paths.
        if moved and all(each.path != moved for each in written):
            raise Stale(f"Nothing was undone: {file.path} has been moved to {moved} since. Undo that, or move it back.")
        restored = _restored(file, now)
        again = now if restored != now else _remade(file, now)
        reversal.undo.append(FileChange(file.path, _version(now), restored))
        reversal.redo.append(FileChange(file.path, _version(restored), again))
    return reversal if proposal.kind == "change" else reversal._replace(redo=[])


def _restored(file: WrittenFile, now: bytes | None) -> bytes | None:
    path, before, after = file
    if _is_same(now, before):
        return now
    if _is_same(now, after):
        return before
    if (
        now is not None
        and before is not None
        and after is not None
        and (both := merged(now, after, before)) is not None
    ):
        return both
    happened = "has been removed" if now is None else "has been created again" if after is None else "has been edited"
    raise Stale(
        f"Nothing was undone: {path} {happened} since, and that would be lost."
        " Undo the later change first, or edit the note yourself."
    )


def _remade(file: WrittenFile, now: bytes | None) -> bytes | None:
    """The change made anew on a file in which somebody has already taken it back."""
    if now is None or file.before is None or file.after is None or now == file.before:
        return file.after
    return merged(now, file.before, file.after) or now


def _moved_to(vault: Vault, path: str, content: bytes) -> str | None:
    if not is_note(path) or path.startswith(ARCHIVE):
        return None
    try:
        return vault.read(parse_note(path, content).ref).path
    except QuothError:
        return None


def _committed(vault: Vault, proposal: Proposal) -> list[WrittenFile]:
    if not proposal.result:
        raise InvalidInput(
            "This change cannot be undone: it has no commit, and the earlier text of its notes is not kept."
            " Edit them yourself."
        )
    return [WrittenFile(path, *edit) for path, edit in vault.edits_of(proposal.result).items()]


def _archived(vault: Vault, path: str) -> list[FileChange]:
    """Nothing tells whether the note was edited, so it is moved to where it can be restored from."""
    if (now := current(vault.folder, path)) is None:
        return []
    return [FileChange(archive.free_place(vault.folder, path), None, now), FileChange(path, version_of(now), None)]


def _is_same(one: bytes | None, other: bytes | None) -> bool:
    return one == other or (one is not None and other is not None and same_lines(one, other))


def _version(content: bytes | None) -> str | None:
    return None if content is None else version_of(content)
