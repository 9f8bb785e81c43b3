"""Creating a note, and editing one under the lock of its vault."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from datetime import datetime
from itertools import chain, count
from typing import Any

from quoth.core.errors import InvalidInput
from quoth.core.files import private_folder
from quoth.core.names import new_ref
from quoth.core.notes import EDGES, NeedsApproval, Note, SavedNote, Stale
from quoth.notes.vault import contract, editor, facts
from quoth.notes.vault.citations import with_quotes
from quoth.notes.vault.contract import PropertyValues
from quoth.notes.vault.files import read_bytes, vault_lock
from quoth.notes.vault.frontmatter import property_lines
from quoth.notes.vault.ledger import CommitInfo, Edit, Ledger
from quoth.notes.vault.markdown import fold_name, links_in
from quoth.notes.vault.parser import parse_note, title_of
from quoth.notes.vault.reader import VaultReader
from quoth.store.scope import SpaceScope
from quoth.text.encoding import encode_like

OWNER = "owner"
_WHY_LENGTH = 72


def approval_error(cause: str) -> NeedsApproval:
    return NeedsApproval(f"{cause}: a human has to make or approve that change.")


def new_text(properties: Mapping[str, Any], body: str) -> str:
    """The text of a new note, with a new ref."""
    lines = (property_lines(*each) for each in {**properties, "ref": new_ref("n")}.items())
    text = f"---\n{''.join(lines)}---\n"
    return editor.append(text, body) if body.strip() else text


class NoteWriter:
    """The writes that both the owner and an agent may make. `agent` is the agent's name, or None for the owner."""

    def __init__(self, scope: SpaceScope, vault: VaultReader, agent: str | None) -> None:
        self._scope = scope
        self._vault = vault
        self._agent = agent
        self._ledger = Ledger(vault.folder, vault.managed, scope.settings.vault_commits)

    def create(
        self,
        title: str,
        body: str = "",
        *,
        summary: str = "",
        type: str = "",
        tags: Sequence[str] = (),
        scope: str | None = None,
        edges: Mapping[str, Sequence[str]] | None = None,
        cites: Sequence[str] = (),
        requires_approval: bool = False,
        why: str = "",
    ) -> SavedNote:
        """Write a new note.

        Args:
            title: The title, from which the file's name is made.
            body: The Markdown below the frontmatter.
            summary: One line of up to 500 characters. Required.
            type: One of Decision, Playbook, Entity, Lesson or Unclassified. Required.
            tags: At least one must be under `type/`, `client/`, `project/`, `domain/`, `tool/` or `convention/`.
            scope: `global` or `project`. The default is the scope among the tags, or else `global`.
            edges: Titles or refs of other notes, keyed by
                `applies_to`, `supersedes`, `conflicts_with`, `relatesTo` or `derivedFrom`.
            cites: The refs of the messages that the note rests on.
            requires_approval: Whether agents are barred from changing the note.
            why: The reason, for the commit message.

        Returns:
            The note as saved, with its commit, or a notice of why it has none.

        Raises:
            InvalidInput: The title is taken, a required property is missing or invalid, or the note holds a secret.
            NotFound: A cited message, or a note given by ref, does not exist.
            NeedsApproval: An agent asked for a title that is taken, or to supersede a note that requires approval.
        """
        name, values = contract.safe_title(title), PropertyValues(self._scope, self._vault)
        if unknown := set(edges or ()) - set(EDGES):
            raise InvalidInput(f"There is no edge {min(unknown)!r}. They are: {', '.join(EDGES)}.")
        asked = " ".join(title.split())
        given = {
            "summary": summary.strip(),
            "type": type,
            "tags": _scoped(values.checked("tags", tags), scope),
            "aliases": [asked] * (asked not in (name, f"{name}.md")),
            **(edges or {}),
            "cites": cites,
            "requires_approval": requires_approval,
        }
        properties = {key: values.checked(key, value) for key, value in given.items() if value}
        content = with_quotes(self._scope, new_text(properties, contract.checked_text(body))).encode()
        note = parse_note(f"{name}.md", content)
        contract.enforce(None, note, f"{title}\n{why}")
        self._check_superseded(properties.get("supersedes", []), values)
        with self._locked():
            self._check_unused(name)
            saved = self._save(note, Edit(None, content), f"Create {name}", why or summary)
        if dead := [link for edge in EDGES for link in properties.get(edge, ()) if not values.leads_somewhere(link)]:
            return replace(saved, notice=f"{saved.notice or ''} No note is called {', '.join(dead)} yet.".strip())
        return saved

    def remember(
        self, text: str, *, title: str = "", project: str | None = None, cites: Sequence[str] = (), why: str = ""
    ) -> SavedNote:
        """Save a plain fact, such as "staging listens on 5433", as a note whose properties are filled in.

        Saving it again changes nothing. One that differs from an earlier fact only in its final number gets a
        `conflicts_with` edge to that.

        Args:
            text: The fact, in Markdown. Its first sentence is the summary, and gives the title.
            title: A title of your own. If a note has it, the fact is appended to that.
            project: The project that it is about. Without one its scope is global.
            cites: The refs of the messages that it rests on.
            why: The reason, for the commit message.

        Returns:
            The note as saved, with its commit, or a notice of why it has none.

        Raises:
            InvalidInput: The text has no words or holds a secret.
            NotFound: A cited message does not exist.
            NeedsApproval: An agent named a note that requires approval.
        """
        summary, vault = facts.summary_of(contract.checked_text(text)), self._vault
        tags = ["scope/project", "type/fact", facts.project_tag(project)] if project else ["scope/global", "type/fact"]
        name = contract.safe_title(title or facts.title_for(summary))
        stem = fold_name(name if title else name.rpartition(" ")[0] or name)
        paths = [path for path in vault.listing().notes if fold_name(title_of(path)).startswith(stem)]
        alike = [vault.load(path) for path in paths if not vault.hides_path(path)]
        own = [each for each in alike if (each.title == name if title else set(tags) <= set(each.tags))]
        if known := next((each for each in own if f"\n{fold_name(text.strip())}\n" in _undated(each.body)), None):
            return as_saved(known, None, "It was saved already.")
        today = datetime.now(self._scope.settings.zone).date()
        dated = text if "\n" in text.strip() else f"{text.strip()} ({today})"
        if title and own:
            return self.append(own[0].path, dated, cites=cites, why=why)
        taken = {fold_name(title_of(path)) for path in paths}
        free = next(each for each in chain([name], (f"{name} ({n})" for n in count(2))) if fold_name(each) not in taken)
        rivals = [each for each in own if facts.differs_in_value(each.summary or "", summary)]
        edges = {"conflicts_with": [each.ref for each in rivals]}
        saved = self.create(
            free, dated, summary=summary, type="Unclassified", tags=tags, edges=edges, cites=cites, why=why
        )
        notices = [saved.notice, *(f"It conflicts with {each.title!r}." for each in rivals)]
        return replace(saved, notice=" ".join(filter(None, notices)) or None)

    def append(
        self, name: str, text: str, *, cites: Sequence[str] = (), version: str | None = None, why: str = ""
    ) -> SavedNote:
        """Add a paragraph at the end of a note.

        Args:
            name: The note's ref, title, path or alias.
            text: The Markdown to add.
            cites: Refs of messages to add to the note's `cites`.
            version: The `version` of the note as it was read. If given, a note that has changed since is not edited.
            why: The reason, for the commit message.

        Returns:
            The note as saved, with its commit, or a notice of why it has none.

        Raises:
            NotFound: No note has this name, or a cited message does not exist.
            Ambiguous: Several notes have this name.
            Stale: The note is no longer at `version`.
            InvalidInput: The text is empty or holds a secret.
            NeedsApproval: An agent tried to change a note that requires approval.
        """
        if not contract.checked_text(text).strip():
            raise InvalidInput("There is no text to append.")
        refs = PropertyValues(self._scope, self._vault).checked("cites", cites)

        def change(old: str) -> str:
            return editor.append(editor.add_to_property(old, "cites", refs), text)

        return self._edit(name, change, "Append to", version, why or _excerpt(text))

    def _edit(self, name: str, change: Callable[[str], str], what: str, version: str | None, why: str) -> SavedNote:
        path = self._vault.read(name).path
        with self._locked():
            before = read_bytes(self._vault.folder, path)
            old = parse_note(path, before)
            if self._agent is not None and old.requires_approval:
                raise approval_error(f"{old.title!r} is marked requires_approval")
            if version is not None and version != old.version:
                raise Stale(f"{path} has changed since it was read, so nothing was written. Read it again.")
            after = encode_like(with_quotes(self._scope, change(old.frontmatter + old.body), old), before)
            new = parse_note(path, after)
            if after == before:
                return as_saved(new, None, None)
            contract.enforce(old, new, why)
            return self._save(new, Edit(before, after), f"{what} {old.title}", why)

    def _save(self, note: Note, edit: Edit, what: str, why: str) -> SavedNote:
        author = OWNER if self._agent is None else self._agent
        return as_saved(note, *self._ledger.save({note.path: edit}, CommitInfo(author, what, why)))

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self._vault.check_folder()
        with vault_lock(self._scope.home, self._vault.folder):
            private_folder(self._vault.folder)
            yield

    def _check_unused(self, name: str) -> None:
        """A namesake in any folder counts, since the new note would take its links."""
        taken = PropertyValues(self._scope, self._vault).resolver.resolve(name)
        if taken and self._vault.hides_path(taken):
            raise InvalidInput("That title is not free. Choose another.")
        if taken and self._agent is not None:
            raise approval_error(f"{taken} exists. Append to it or choose another title. An agent cannot replace it")
        if taken:
            raise InvalidInput(f"{taken} exists. Append to it, or choose another title.")
        for note in self._vault.with_alias(name) if self._agent is not None else ():
            if note.requires_approval:
                raise approval_error(f"{name!r} is another name of {note.path}, which is marked requires_approval")

    def _check_superseded(self, links: Sequence[str], values: PropertyValues) -> None:
        for link in links_in(" ".join(links)) if self._agent is not None else ():
            path = values.resolver.resolve(link.target)
            if path and self._vault.load(path).requires_approval:
                raise approval_error(f"This would supersede {path}, which is marked requires_approval")


def _undated(body: str) -> str:
    return "\n" + re.sub(r"(?m) \(\d{4}-\d\d-\d\d\)$", "", fold_name(body.replace("\r\n", "\n")))


def _scoped(tags: list[str], scope: str | None) -> list[str]:
    """The tags with the scope among them. Two scopes are left for the contract to refuse."""
    if scope is None and any(fold_name(tag).startswith("scope/") for tag in tags):
        return tags
    return ["scope/" + fold_name(scope or "global").removeprefix("scope/"), *tags]


def _excerpt(text: str) -> str:
    words = " ".join(text.split())
    return words if len(words) <= _WHY_LENGTH else words[:_WHY_LENGTH].rpartition(" ")[0] + "…"


def as_saved(note: Note, commit: str | None, notice: str | None) -> SavedNote:
    values: dict[str, Any] = {each.name: getattr(note, each.name) for each in fields(note)}
    return SavedNote(**values, commit=commit, notice=notice)
