"""Where a space's vault is, and finding notes in it. Nothing here writes."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import copy
from pathlib import Path
from typing import Self

from quoth.core.errors import Ambiguous, InvalidInput, NotFound, Unreadable
from quoth.core.files import expanded
from quoth.core.names import is_ref
from quoth.core.notes import Note
from quoth.notes.vault import archive
from quoth.notes.vault.files import Listing, read_bytes, walk
from quoth.notes.vault.links import Resolver
from quoth.notes.vault.markdown import fold_name, links_in
from quoth.notes.vault.parser import parse_note, path_ref
from quoth.store.scope import SpaceScope
from quoth.text.encoding import decode_exactly

_MOST_CANDIDATES = 10


class VaultReader:
    """The reading half of `Vault`. An agent's scope hides the notes that cite conversations it may not see."""

    def __init__(self, scope: SpaceScope, folder: Path | None = None) -> None:
        settings, own = scope.settings, scope.folder.resolve() / scope.own_vault.name
        if folder is None and settings.vault and scope.space == (settings.vault_space or settings.space):
            # Never relative to the working folder, which for an agent is some project.
            folder = scope.home / expanded(settings.vault)
        self.folder = expanded(folder).resolve() if folder else own
        # Whether this is Quoth's own vault, and not the user's.
        self.managed = self.folder == own
        self._scope = scope
        self._home = scope.home.resolve()

    def listing(self) -> Listing:
        """The files, with a stamp for each note that changes when the note does."""
        self.check_folder()
        return walk(self.folder, self._home)

    def load(self, path: str) -> Note:
        """The note at a path of the listing. Raises NotFound if it has gone, and Unreadable."""
        note = parse_note(path, read_bytes(self.folder, path))
        if self.hides(note):
            raise NotFound("There is no such note in this vault.")
        return note

    def hides(self, note: Note) -> bool:
        """Whether it cites a conversation that is not shared. Nothing tells which of its words came from there."""
        return bool(note.cites and self._scope.store.hidden.messages(self._scope.space_id, note.cites))

    def hides_path(self, path: str) -> bool:
        if self._scope.store is not self._scope.store.whole:
            with suppress(NotFound, Unreadable):
                return self.hides(self.whole.load(path))
        return False

    @property
    def whole(self) -> Self:
        """The same vault with the hidden notes."""
        vault = copy(self)
        vault._scope = self._scope.whole
        return vault

    def notes(
        self,
        *,
        tag: str | None = None,
        type: str | None = None,
        archived: bool = False,
        skipped: Callable[[str, str], object] | None = None,
    ) -> list[Note]:
        """List the notes.

        Args:
            tag: Only notes with this tag, or one nested under it.
            type: Only notes of this type.
            archived: List the archived notes instead, each under its former path.
            skipped: Called with the path and the reason for each file that could not be read.

        Returns:
            The notes in order of path.

        Raises:
            NotFound: The vault's folder does not exist.
        """
        self.check_folder()
        found = [note for _, note in archive.notes(self.folder)] if archived else self._all(skipped)
        if tag:
            under = fold_name(tag).strip("#/") + "/"
            found = [note for note in found if any(f"{each}/".startswith(under) for each in note.tags)]
        return [note for note in found if not type or fold_name(note.type or "") == fold_name(type).strip("[]")]

    def _all(self, skipped: Callable[[str, str], object] | None) -> list[Note]:
        listing, found = self.listing(), []
        for path in sorted(listing.notes):
            try:
                found.append(self.load(path))
            except (NotFound, Unreadable) as error:
                listing.skipped[path] = str(error)
        if skipped:
            for path, reason in listing.skipped.items():
                skipped(path, reason)
        return found

    def read(self, name: str) -> Note:
        """Read one note.

        Args:
            name: The note's ref, title, path or alias.

        Returns:
            The note as it is on disk.

        Raises:
            NotFound: No note has this name.
            Ambiguous: Several notes have it.
            Unreadable: Its file cannot be read.
        """
        listing = self.listing()
        wanted = next((link.target for link in links_in(name) if name.startswith("[[")), name.strip())
        paths = [wanted] if wanted in listing.notes else self._named(wanted, listing)
        if not (paths := [path for path in paths if not self.hides_path(path)]):
            raise NotFound(f"There is no note {name!r} in this vault. Give its ref, its title or its path.")
        if len(paths) > 1:
            more = f" and {len(paths) - _MOST_CANDIDATES} more" if len(paths) > _MOST_CANDIDATES else ""
            listed = ", ".join(sorted(paths)[:_MOST_CANDIDATES])
            raise Ambiguous(f"{name!r} matches several notes: {listed}{more}. Give one of these paths.")
        return self.load(paths[0])

    def _named(self, name: str, listing: Listing) -> list[str]:
        if is_ref(ref := name.lower(), "n"):
            paths = [path for path in listing.notes if path_ref(path) == ref]
            if paths := paths or [note.path for note in self._containing(ref, listing) if note.ref == ref]:
                return paths
        if paths := Resolver(listing.notes).candidates(name):
            return [
                path for path in paths if "/" in name and fold_name(path) in (fold_name(name), f"{fold_name(name)}.md")
            ] or paths
        return [note.path for note in self.with_alias(name, listing)]

    def with_alias(self, name: str, listing: Listing | None = None) -> list[Note]:
        """The visible notes that have this alias."""
        alias = fold_name(name)
        word = max(re.findall(r"\w+", alias), key=len, default="")  # YAML may have escaped the signs between words.
        containing = self._containing(word, listing or self.listing())
        return [note for note in containing if alias in map(fold_name, note.aliases) and not self.hides(note)]

    def _containing(self, word: str, listing: Listing) -> Iterator[Note]:
        """The notes that hold this word. The others are not parsed."""
        for path in sorted(listing.notes):
            with suppress(NotFound, Unreadable):
                content = read_bytes(self.folder, path)
                if word in fold_name(decode_exactly(content)):
                    yield parse_note(path, content)

    def check_folder(self) -> None:
        """Refuse a folder that cannot be a vault. Quoth's own need not exist yet."""
        if self.managed and self.folder.is_symlink():
            raise InvalidInput(
                f"{self.folder} is a symbolic link. Remove it, and name your folder in the vault setting."
            )
        if self.managed:
            return
        if not self.folder.is_dir():
            raise NotFound(f"The vault {self.folder} is not a folder. Create it, or correct --vault or the setting.")
        if self.folder in (self._home, self._home / "spaces"):
            raise InvalidInput(f"{self.folder} holds every space, so it cannot be a vault. Name another folder.")
