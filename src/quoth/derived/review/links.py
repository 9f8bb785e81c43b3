"""Telling the owner of the links in an accepted change that lead to no note."""

from collections.abc import Sequence

from quoth.core.notes import FileChange
from quoth.core.review import Status
from quoth.notes.vault import Vault
from quoth.notes.vault.files import ARCHIVE
from quoth.notes.vault.links import Resolver, is_note, name_key
from quoth.notes.vault.parser import parse_note
from quoth.store.scope import SpaceScope

_STANDINGS: dict[Status, str] = {"pending": "still waits for review", "rejected": "you rejected", "stale": "went stale"}


def dead_links_notice(scope: SpaceScope, vault: Vault, files: Sequence[FileChange]) -> str | None:
    """Which links of written files lead to a note that was proposed and not accepted, or from a new note to none."""
    written = [each for each in files if is_note(each.path) and not each.path.startswith(ARCHIVE)]
    notes = [parse_note(each.path, each.content) for each in written if each.content]
    links = [(link.target, note.path) for note in notes for link in note.links if link.property != "type"]
    resolver = Resolver(vault.listing().paths if links else ())
    dead = {name_key(target): target for target, source in links if not resolver.resolve(target, source)}
    proposals, sentences = scope.store.proposals, []
    for status, standing in _STANDINGS.items() if dead else ():
        for each in proposals.load(scope.space_id, proposals.with_status(scope.space_id, status)).values():
            targets = (dead.pop(name_key(path), None) for path in each.details.get("paths", ()))
            sentences += [f"It links to [[{target}]], which {standing} ({each.ref})." for target in targets if target]
    # The owner may have retitled what was proposed. In a note that was there before, a dead link may be meant.
    new = {each.path for each in written if each.version is None}
    unexplained = {name_key(target) for target, source in links if source in new}
    sentences += [f"It links to [[{to}]], which is no note's title." for key, to in dead.items() if key in unexplained]
    return " ".join(sentences) or None
