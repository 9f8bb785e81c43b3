"""A space's vault and member notes against the record. People edit these files, so a repair leaves them alone."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from quoth.checking.findings import Findings
from quoth.feature import Bound
from quoth.groups.notes import NoteFiles, member_notes
from quoth.model.checking import Part
from quoth.model.disk import FORGET_JOURNAL
from quoth.model.errors import NotFound, QuothError, StoreError, Unreadable
from quoth.vault import Vault
from quoth.vault.git import Git, GitError

_UNCITE = "Take the ref out of the note's `cites`, with whatever rests on it."
_NEW_HISTORY = (
    "Restore `.git` from a backup, or move it away: the notes stay, and the next change starts a new history."
)
_ADOPT = "Delete it, or give its text to a member with `quoth members note`."


class _Fault(NamedTuple):
    part: Part
    kind: str
    detail: str
    remedy: str


def readable_vault(bound: Bound, findings: Findings) -> Vault | None:
    vault = Vault(bound)
    try:
        vault.listing()
    except QuothError as error:
        findings.add(bound.space, "vault", "unreadable", str(error), "Check that folder, and the `vault` setting.")
        return None
    return vault


def check_notes(bound: Bound, vault: Vault | None, findings: Findings) -> None:
    def look() -> list[_Fault]:
        return [*(_citations(bound, vault) if vault else ()), *(_history(vault) if vault else ()), *_members(bound)]

    if waiting := len(bound.store.proposals.intents.unfinished(bound.space_id)):
        findings.notice(bound.space, f"Accepting is under way or was interrupted ({waiting}). `quoth review` ends it.")
    # Files and record cannot be read at one instant, so only what a second look confirms is a difference.
    seen = set(look())
    if (bound.home / FORGET_JOURNAL).exists():
        findings.notice(bound.space, "The notes were not compared, since a forget is under way.")
    elif seen:
        for fault in look():
            if fault in seen:
                findings.add(bound.space, *fault)


def _citations(bound: Bound, vault: Vault) -> Iterator[_Fault]:
    listing = vault.listing()
    for path in sorted(listing.notes):
        with suppress(NotFound, Unreadable):  # `quoth note lint` names those.
            cites = () if listing.is_template(path) else vault.load(path).cites
            for ref in sorted(set(cites) - bound.store.auditing.held(bound.space_id, cites)):
                yield _Fault("vault", "citation", f"{path} cites {ref}, which is no message of this space.", _UNCITE)


def _history(vault: Vault) -> Iterator[_Fault]:
    """Only of Quoth's own repository. One that holds nothing yet may be half made, which the next change mends."""
    repository = vault.folder / ".git"
    has_history = any(any(repository.glob(kept)) for kept in ("objects/*/*", "refs/heads/*", "packed-refs"))
    if vault.managed and has_history and Git.is_installed():
        try:
            Git(vault.folder, isolated=True).run("fsck", "--no-dangling", "--no-progress")
        except GitError as error:
            yield _Fault("vault", "history", f"The history in {repository} is not sound: {error}.", _NEW_HISTORY)


def _members(bound: Bound) -> Iterator[_Fault]:
    notes, rosters, space_id = member_notes(bound), bound.store.rosters, bound.space_id
    for id in notes.ids():
        place = notes.path(id) if isinstance(notes, NoteFiles) else None
        named = f"The note {place or f'on {id!r}'}"
        if not rosters.knows(space_id, id) or rosters.aliases.canonical(space_id, id) != id:
            yield _Fault("members", "orphan", f"{named} is about no member of this space.", _ADOPT)
        try:
            if "\ufffd" in (notes.read(id) or "") and place and "\ufffd".encode() not in place.read_bytes():
                yield _Fault("members", "unreadable", f"{named} has a damaged character.", "Correct it.")
        except (StoreError, OSError):
            yield _Fault("members", "unreadable", f"{named} cannot be read.", "Check its permissions.")
    for path in notes.strays():
        # The others are an editor's, or the scratch file of a write that was killed.
        if path.suffix == ".md" and not path.name.startswith("."):
            yield _Fault("members", "orphan", f"The note {path} is about no member of this space.", _ADOPT)
