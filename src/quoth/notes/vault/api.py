"""The public calls of a vault: the owner's, and an agent's."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from quoth.core.errors import InvalidInput, NotFound
from quoth.core.names import is_ref
from quoth.core.notes import Applied, FileChange, Lint, Note, NoteChange, SavedNote
from quoth.notes.vault import archive, changes, editor
from quoth.notes.vault.contract import PropertyValues, checked_text, is_quoths
from quoth.notes.vault.ledger import Reason
from quoth.notes.vault.lint import lint
from quoth.notes.vault.reader import VaultReader
from quoth.notes.vault.writer import OWNER, NoteWriter, as_saved, needs_a_human
from quoth.store.scope import SpaceScope
from quoth.text.secrets import mask


class AgentNotes(NoteWriter):
    """Reads notes, creates them and appends to them."""

    def read(self, name: str) -> Note:
        """A note by its ref, title, path or alias."""
        return self._vault.read(name)

    def _refuse(self, *arguments: object, **options: object) -> NoReturn:
        raise needs_a_human("An agent can create a note or append to one, but not remove or rewrite what it says")

    set_property = add_to_property = remove_property = replace_body = replace_text = undo = _refuse


class Vault(VaultReader, NoteWriter):
    """A `name` is a note's ref, title, path or alias. With `version`, a note that has changed since is refused."""

    def __init__(self, scope: SpaceScope, folder: Path | None = None) -> None:
        VaultReader.__init__(self, scope, folder)
        NoteWriter.__init__(self, scope, self, None)

    def for_agent(self, name: str) -> AgentNotes:
        return AgentNotes(self._scope, self, name)

    def set_property(self, name: str, key: str, value: Any, *, version: str | None = None, why: str = "") -> SavedNote:
        value = self._values(key).checked(key, value)
        return self._edit(name, lambda text: editor.set_property(text, key, value), f"Set {key} of", version, why)

    def add_to_property(
        self, name: str, key: str, values: Sequence[Any], *, version: str | None = None, why: str = ""
    ) -> SavedNote:
        """Add to a list, such as `tags` or `relatesTo`, the values that it lacks."""
        added = self._values(key).checked(key, values if isinstance(values, list | tuple) else [values])
        what = f"Add to {key} of"
        return self._edit(name, lambda text: editor.add_to_property(text, key, added), what, version, why)

    def remove_property(self, name: str, key: str, *, version: str | None = None, why: str = "") -> SavedNote:
        return self._edit(name, lambda text: editor.remove_property(text, key), f"Remove {key} of", version, why)

    def replace_body(self, name: str, body: str, *, version: str, why: str = "") -> SavedNote:
        """Replace everything below the frontmatter."""
        checked_text(body)
        return self._edit(name, lambda text: editor.replace_body(text, body), "Rewrite", version, why)

    def replace_text(self, name: str, old: str, new: str, *, version: str | None = None, why: str = "") -> SavedNote:
        """Replace text that occurs once in the body."""
        checked_text(new)
        return self._edit(name, lambda text: editor.replace_text(text, old, new), "Replace text in", version, why)

    def history(self, name: str | None = None, *, limit: int = 20) -> list[NoteChange]:
        """The changes to one note or to all, newest first."""
        if limit < 1:
            raise InvalidInput("`limit` must be at least 1.")
        self.check_folder()
        if name is None:
            return self._ledger.history([], limit)
        try:
            note = self.read(name)
        except NotFound:
            if found := self._history_of_removed(name, limit):
                return found
            raise
        return self._ledger.history([note.path, *(self._ledger.paths_of(note.ref) if is_quoths(note) else ())], limit)

    def undo(self, commit: str | None = None, *, why: str = "") -> NoteChange:
        """Take back a change of Quoth's, by default the newest that still stands. Gives the commit that does so."""
        if not self.history(limit=1):
            raise NotFound("There is nothing to undo: this vault has no history yet.")
        with self._locked():
            return self._ledger.undo(commit, OWNER, mask(why))

    def apply(self, files: Sequence[FileChange], *, what: str, why: str = "", author: str = OWNER) -> Applied:
        """Change several files as one commit, or none: raises Stale if any is not at its version.

        Calling it again finishes what a crash interrupted, and otherwise changes nothing.
        """
        with self._locked():
            return changes.apply(self.folder, self._ledger, files, Reason(author, mask(what), mask(why)))

    def check(self, files: Sequence[FileChange]) -> None:
        """Raise what `apply` would, and write nothing."""
        self.check_folder()
        changes.left_to_write(self.folder, files)

    def diff(self, files: Sequence[FileChange]) -> str:
        """A change as a unified diff against the files as they are now, neither masked nor escaped."""
        return changes.diff(self.folder, files)

    def can_undo(self, files: Sequence[FileChange]) -> bool:
        return self._ledger.can_undo(file.path for file in files)

    def restore(self, name: str, *, why: str = "") -> SavedNote:
        """Bring a note back from the archive, byte for byte."""
        self.check_folder()
        note, files = archive.restoring(self.folder, name)
        applied = self.apply(files, what=f"Restore {note.title}", why=why)
        return as_saved(note, applied.commit, applied.notice)

    def lint(self) -> Lint:
        return lint(self)

    def _history_of_removed(self, name: str, limit: int) -> list[NoteChange]:
        if not self.managed or not name.isprintable() or name.startswith((".", "/")) or "/." in name:
            return []
        paths = self._ledger.paths_of(name) if is_ref(name, "n") else []
        return self._ledger.history([*paths, name.removesuffix(".md") + ".md"], limit)

    def _values(self, key: str) -> PropertyValues:
        if key == "ref":
            raise InvalidInput("A note's ref cannot be changed, since others cite it.")
        return PropertyValues(self._scope, self)
