"""Whether a proposal still fits the messages and notes that it was made from."""

from collections.abc import Iterator, Sequence

from quoth.core.errors import QuothError
from quoth.core.notes import FileChange, Link, Note, Stale
from quoth.derived.review.validation import text_version
from quoth.notes.vault import Vault, canvas
from quoth.notes.vault.files import ARCHIVE, current
from quoth.notes.vault.links import Resolver, is_note
from quoth.notes.vault.markdown import anchor_key, anchors_of, blocks
from quoth.notes.vault.parser import parse_note, version_of
from quoth.store import Store


def why_stale(store: Store, vault: Vault, proposal_id: int) -> str | None:
    for ref, version, text in store.proposals.quoted_messages(proposal_id):
        if text_version(text) != version:
            return f"The message {ref} was edited after it was quoted."
    try:
        if files := store.proposals.files(proposal_id):
            vault.check(files)
    except Stale as error:
        return str(error)
    except (QuothError, OSError):  # A vault that is out of reach has not changed. Accepting reports it.
        return None
    return None


def are_as_planned(vault: Vault, files: Sequence[FileChange]) -> bool:
    """Whether the files are just as a change found them. In a vault that is out of reach, they are not."""
    try:
        vault.check_folder()
        now = (current(vault.folder, file.path) for file in files)
        return [None if each is None else version_of(each) for each in now] == [file.version for file in files]
    except (QuothError, OSError):
        return False


def unrepaired_link(vault: Vault, operation: str, files: Sequence[FileChange]) -> str | None:
    """Why a change that moves notes or sections would break a link that was written since it was planned.

    It reads the whole vault, so it is asked only on accepting. Links to an archived note are meant to stay.
    """
    removed = {file.path for file in files if file.content is None}
    if operation == "archive" or not (removed or operation == "split"):
        return None
    notes = [file for file in files if is_note(file.path) and not file.path.startswith(ARCHIVE)]
    written = {file.path: file.content for file in notes if file.content is not None}
    added = [file.path for file in notes if file.version is None]
    listing = vault.listing()
    before = Resolver(listing.paths)
    after = before.after(added, removed)
    moved_anchors = {
        path: _anchors(vault.load(path)) - _anchors(parse_note(path, content))
        for path, content in written.items()
        if path in listing.notes
    }
    repaired = {file.path for file in files}
    for source, link in _links(vault):
        if source not in repaired and (meant := before.resolve(link.target, source)):
            is_gone = meant in removed and after.resolve(link.target, source) not in written
            if is_gone or (link.anchor and anchor_key(link.anchor) in moved_anchors.get(meant, ())):
                return f"{source} has gained a link to {meant} since this change was planned, and it would break."
    return None


def _anchors(note: Note) -> set[str]:
    return {anchor for block in blocks(note.body) for anchor in anchors_of(block)}


def _links(vault: Vault) -> Iterator[tuple[str, Link]]:
    for note in vault.notes():
        yield from ((note.path, link) for link in note.links)
    for path, content in canvas.canvases(vault.folder, vault.listing()):
        yield from ((path, link) for link in canvas.links(content))
