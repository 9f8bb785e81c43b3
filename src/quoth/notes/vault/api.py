"""The public calls of a vault: the owner's, and an agent's."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

from quoth.core.errors import InvalidInput, NotFound
from quoth.core.lists import LimitedList, limited
from quoth.core.names import is_ref
from quoth.core.notes import Applied, FileChange, Lint, Note, NoteChange, SavedNote
from quoth.notes.vault import archive, changes, citations, editor
from quoth.notes.vault.contract import PropertyValues, checked_text, written_by_quoth
from quoth.notes.vault.ledger import CommitInfo, Edit
from quoth.notes.vault.lint import lint
from quoth.notes.vault.reader import VaultReader
from quoth.notes.vault.writer import OWNER, NoteWriter, approval_error, as_saved
from quoth.store.scope import SpaceScope
from quoth.text.secrets import mask


class AgentNotes(NoteWriter):
    """A vault as an agent has it: it reads, creates and appends. Any other edit raises `NeedsApproval`."""

    def read(self, name: str) -> Note:
        """Read one note.

        Args:
            name: The note's ref, title, path or alias.

        Returns:
            The note as it is on disk.

        Raises:
            NotFound: No note has this name.
            Ambiguous: Several notes have it.
        """
        return self._vault.read(name)

    def _refuse(self, *arguments: object, **options: object) -> NoReturn:
        raise approval_error("An agent can create a note or append to one, but not remove or rewrite what it says")

    set_property = add_to_property = remove_property = replace_body = replace_text = undo = _refuse


class Vault(VaultReader, NoteWriter):
    """A folder of Markdown notes, as its owner has it: read, write, undo and lint."""

    def __init__(self, scope: SpaceScope, folder: Path | None = None) -> None:
        VaultReader.__init__(self, scope, folder)
        NoteWriter.__init__(self, scope, self, None)

    def for_agent(self, name: str) -> AgentNotes:
        """The narrower interface of an agent, whose commits carry its name."""
        return AgentNotes(self._scope, self, name)

    def set_property(self, name: str, key: str, value: Any, *, version: str | None = None, why: str = "") -> SavedNote:
        """Set one property, leaving the rest of the frontmatter as it is written.

        Args:
            name: The note's ref, title, path or alias.
            key: The property's name. `ref` cannot be set.
            value: Text, a number, a boolean, None, or a list of those.
            version: The `version` of the note as it was read. If given, a note that has changed since is not edited.
            why: The reason, for the commit message.

        Returns:
            The note as saved, with its commit, or a notice of why it has none.

        Raises:
            NotFound: No note has this name.
            Ambiguous: Several notes have it.
            Stale: The note is no longer at `version`.
            InvalidInput: The value does not suit the key, or the note would hold a secret or lose a required property.
        """
        value = self._values(key).checked(key, value)
        return self._edit(name, lambda text: editor.set_property(text, key, value), f"Set {key} of", version, why)

    def add_to_property(
        self, name: str, key: str, values: Sequence[Any], *, version: str | None = None, why: str = ""
    ) -> SavedNote:
        """Add to a list property, such as `tags` or `relatesTo`, the values that it lacks.

        Args:
            name: The note's ref, title, path or alias.
            key: The property's name. A single value there becomes the first of the list.
            values: The values to add.
            version: The `version` of the note as it was read. If given, a note that has changed since is not edited.
            why: The reason, for the commit message.

        Returns:
            The note as saved, with its commit, or a notice of why it has none.

        Raises:
            NotFound: No note has this name.
            Ambiguous: Several notes have it.
            Stale: The note is no longer at `version`.
            InvalidInput: A value does not suit the key, or the note would hold a secret or two scopes.
        """
        added = self._values(key).checked(key, values if isinstance(values, list | tuple) else [values])
        what = f"Add to {key} of"
        return self._edit(name, lambda text: editor.add_to_property(text, key, added), what, version, why)

    def remove_property(self, name: str, key: str, *, version: str | None = None, why: str = "") -> SavedNote:
        """Remove one property.

        Args:
            name: The note's ref, title, path or alias.
            key: The property's name.
            version: The `version` of the note as it was read. If given, a note that has changed since is not edited.
            why: The reason, for the commit message.

        Returns:
            The note as saved, with its commit, or a notice of why it has none.

        Raises:
            NotFound: No note has this name.
            Ambiguous: Several notes have it.
            Stale: The note is no longer at `version`.
            InvalidInput: The note has no such property, or requires it.
        """
        return self._edit(name, lambda text: editor.remove_property(text, key), f"Remove {key} of", version, why)

    def replace_body(self, name: str, body: str, *, version: str, why: str = "") -> SavedNote:
        """Replace everything below the frontmatter.

        Args:
            name: The note's ref, title, path or alias.
            body: The new Markdown.
            version: The `version` of the note as it was read.
            why: The reason, for the commit message.

        Returns:
            The note as saved, with its commit, or a notice of why it has none.

        Raises:
            NotFound: No note has this name.
            Ambiguous: Several notes have it.
            Stale: The note is no longer at `version`.
            InvalidInput: The body holds a secret, or would be read as frontmatter.
        """
        checked_text(body)
        return self._edit(name, lambda text: editor.replace_body(text, body), "Rewrite", version, why)

    def replace_text(self, name: str, old: str, new: str, *, version: str | None = None, why: str = "") -> SavedNote:
        """Replace a piece of text in the body.

        Args:
            name: The note's ref, title, path or alias.
            old: Text that occurs exactly once in the body.
            new: What to put in its place.
            version: The `version` of the note as it was read. If given, a note that has changed since is not edited.
            why: The reason, for the commit message.

        Returns:
            The note as saved, with its commit, or a notice of why it has none.

        Raises:
            NotFound: No note has this name.
            Ambiguous: Several notes have it.
            Stale: The note is no longer at `version`.
            InvalidInput: `old` does not occur exactly once, or `new` holds a secret.
        """
        checked_text(new)
        return self._edit(name, lambda text: editor.replace_text(text, old, new), "Replace text in", version, why)

    def history(self, name: str | None = None, *, limit: int = 20) -> LimitedList[NoteChange]:
        """List the commits that changed one note, or the whole vault.

        Args:
            name: The note's ref, title, path or alias; for a removed note, its ref or path. None means every note.
            limit: The most changes to return.

        Returns:
            The changes, newest first.

        Raises:
            NotFound: No note has this name, or the vault is the user's own and is not under git.
            Ambiguous: Several notes have this name.
            InvalidInput: `limit` is less than 1.
        """
        if limit < 1:
            raise InvalidInput("`limit` must be at least 1.")
        self.check_folder()
        return limited(self._history(name, limit + 1), limit)

    def _history(self, name: str | None, limit: int) -> list[NoteChange]:
        if name is None:
            return self._ledger.history([], limit)
        try:
            note = self.read(name)
        except NotFound:
            if found := self._history_of_removed(name, limit):
                return found
            raise
        return self._ledger.history(
            [note.path, *(self._ledger.paths_of(note.ref) if written_by_quoth(note) else ())], limit
        )

    def undo(self, commit: str | None = None, *, why: str = "") -> NoteChange:
        """Revert one of Quoth's commits with a new commit, keeping later changes.

        Args:
            commit: The commit's id, from `history`. None means the newest that is not undone yet.
            why: The reason, for the commit message.

        Returns:
            The commit that reverts it.

        Raises:
            NotFound: There is no such commit, or nothing left to undo.
            InvalidInput: The commit is a person's own, is undone already, or commits are off in this vault.
            Stale: A later change conflicts with the undo.
        """
        if not self.history(limit=1):
            raise NotFound("There is nothing to undo: this vault has no history yet.")
        with self._locked():
            return self._ledger.undo(commit, OWNER, mask(why))

    def apply(
        self, files: Sequence[FileChange], *, what: str, why: str = "", author: str = OWNER, undoes: str | None = None
    ) -> Applied:
        """Change several files as one commit, or none: raises Stale if any is not at its version.

        Calling it again finishes what a crash interrupted, and otherwise changes nothing.
        """
        with self._locked():
            return changes.apply(self.folder, self._ledger, files, CommitInfo(author, mask(what), mask(why), undoes))

    def edits_of(self, commit: str) -> dict[str, Edit]:
        """Each file of one of Quoth's commits, before and after."""
        return self._ledger.edits_of(commit)

    def with_quotes(self, text: str, old: Note | None = None, chosen: Mapping[str, str] | None = None) -> str:
        """A note's text with its `quotes` brought in line with its `cites`. See `citations.with_quotes`."""
        return citations.with_quotes(self._scope, text, old, chosen)

    def check(self, files: Sequence[FileChange]) -> None:
        """Raise what `apply` would, and write nothing."""
        self.check_folder()
        changes.left_to_write(self.folder, files)

    def diff(self, files: Sequence[FileChange]) -> str:
        """A change as a unified diff against the files as they are now, neither masked nor escaped."""
        return changes.diff(self.folder, files)

    def can_undo(self, files: Sequence[FileChange]) -> bool:
        """Whether this change would be committed, and so could be undone."""
        return self._ledger.can_undo(file.path for file in files)

    def restore(self, name: str, *, why: str = "") -> SavedNote:
        """Bring a note back from the archive, byte for byte.

        Args:
            name: The archived note's ref, title or former path.
            why: The reason, for the commit message.

        Returns:
            The note as saved, with its commit, or a notice of why it has none.

        Raises:
            NotFound: No archived note has this name.
            Ambiguous: Several have it.
            InvalidInput: Another note is at its path now.
        """
        self.check_folder()
        note, files = archive.plan_restore(self.folder, name)
        applied = self.apply(files, what=f"Restore {note.title}", why=why)
        return as_saved(note, applied.commit, applied.notice)

    def lint(self) -> Lint:
        """Count the vault's notes and links, and find dead links, orphans and faulty frontmatter.

        Returns:
            The counts, and the findings in order of path.

        Raises:
            NotFound: The vault's folder does not exist.
        """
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
