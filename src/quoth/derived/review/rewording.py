"""The owner's own wording of a proposal. Its evidence and its identity stay, so the original is not proposed again."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from quoth.chats import promises
from quoth.core.errors import InvalidInput
from quoth.core.names import folded
from quoth.core.notes import FileChange
from quoth.core.review import ME, Proposal, ProposalKind
from quoth.derived.profile import validation as preference
from quoth.derived.review.validation import NAME_LENGTH, SENTENCE_LENGTH, checked_line
from quoth.notes.vault import Vault, contract
from quoth.notes.vault.files import ARCHIVE, current
from quoth.notes.vault.frontmatter import split
from quoth.notes.vault.links import Resolver, is_note
from quoth.notes.vault.parser import parse_note
from quoth.text.encoding import decode_exactly, encode_like
from quoth.text.secrets import find_secret
from quoth.text.titles import title_of

# What can be given for each kind.
FIELDS: dict[ProposalKind, tuple[str, ...]] = {
    "mention": (),
    "task": ("text", "due", "who"),
    "preference": ("text",),
    "relationship": ("text",),
    "decision": ("text", "title"),
    "change": ("text", "title", "note"),
}


class Wording(NamedTuple):
    """A new summary, and the details that change with it."""

    summary: str
    details: dict[str, Any]


def check_fields(kind: ProposalKind, given: Mapping[str, str]) -> None:
    takes = FIELDS[kind]
    if not takes:
        raise InvalidInput("A mention has no wording of its own. Say who is meant when you accept it.")
    if not given.keys() - {"note"} or given.keys() - set(takes):
        raise InvalidInput(f"To reword a {kind}, give its {' or '.join(t for t in takes if t != 'note')}.")


def current_fields(proposal: Proposal) -> dict[str, str]:
    """What each field of an insight says now, for a form."""
    details = proposal.details
    values = {**details, "text": details.get("relation", proposal.summary)}
    values["due"] = details.get("due_date") or details.get("due") or ""
    return {} if proposal.kind == "change" else {name: values[name] for name in FIELDS[proposal.kind]}


def of_insight(proposal: Proposal, given: Mapping[str, str], now: datetime) -> Wording:
    """A "tomorrow" that is typed counts from `now`. Raises InvalidInput."""
    if kind := find_secret("\n".join(given.values())):
        raise InvalidInput(f"This seems to hold a secret ({kind}), so nothing was changed. Say where it is kept.")
    old = proposal.details
    if proposal.kind == "relationship":
        relation, (subject, object) = checked_line(given["text"], "relation", NAME_LENGTH), proposal.entities
        return Wording(f"{subject.name} {relation} {object.name}", {"relation": relation})
    text = checked_line(given.get("text", proposal.summary), proposal.kind, SENTENCE_LENGTH)
    if proposal.kind == "preference":
        # Agents are shown the key too, so it must not keep the old words.
        key = preference.key(preference.key_for(text))
        value = preference.value(key, text)
        return Wording(value, {"key": key, "value": value})
    text = promises.dated(text, now) if "text" in given else text
    details: dict[str, Any] = {"text": text}
    if proposal.kind == "decision":
        # A title that was made from the old words follows the new ones.
        was_made = old["title"] == contract.safe_title(title_of(old["text"]) or old["title"])
        title = given.get("title") or (was_made and title_of(contract.checked_text(text))) or old["title"]
        details["title"] = contract.safe_title(title)
    if "due" in given:
        due = checked_line(given["due"], "due date", NAME_LENGTH) if given["due"].strip() else None
        details |= {"due": due, "due_date": promises.due_date(due, now)}
    if "who" in given:
        who = checked_line(given["who"], "name", NAME_LENGTH)
        details["who"] = ME if folded(who) in (ME, "i") else who
    return Wording(text, details)


def drafts(files: Sequence[FileChange]) -> dict[str, str]:
    """The text of each note that a change would write, by its path."""
    notes = (each for each in files if is_note(each.path) and not each.path.startswith(ARCHIVE))
    return {each.path: decode_exactly(each.content) for each in notes if each.content is not None}


def of_change(
    vault: Vault, proposal: Proposal, files: Sequence[FileChange], given: Mapping[str, str]
) -> tuple[Wording, list[FileChange]]:
    """Raises InvalidInput."""
    file = _named(files, given.get("note"))
    path, content, summary = file.path, file.content or b"", proposal.summary
    if "text" in given:
        content = _with_text(content, contract.checked_text(given["text"]))
    if "title" in given:
        if len(files) > 1 or file.version is not None:
            raise InvalidInput("Only a change that just creates a note can be given another title.")
        path = _free_path(vault, path, contract.safe_title(given["title"]))
        summary = summary.replace(file.path.removesuffix(".md"), path.removesuffix(".md"))
    new = parse_note(path, content)
    if new.problem:
        raise InvalidInput(f"The note's properties cannot be read, so nothing was changed: {new.problem}")
    contract.enforce(parse_note(file.path, file.content or b""), new, "")
    changed = [FileChange(path, file.version, content) if each is file else each for each in files]
    if all(each.content == current(vault.folder, each.path) for each in changed):
        raise InvalidInput("With that wording it would change nothing. Reject it instead.")
    return Wording(summary, {"paths": [each.path for each in changed]}), changed


def _named(files: Sequence[FileChange], name: str | None) -> FileChange:
    paths = list(drafts(files))
    if not paths:
        raise InvalidInput("This change writes no text that could be reworded.")
    chosen = [path for path in paths if name is None or folded(name).removesuffix(".md") == folded(path[:-3])]
    if len(chosen) != 1:
        raise InvalidInput(f"Say which note is meant. This change writes {', '.join(paths)}.")
    return next(each for each in files if each.path == chosen[0])


def _with_text(content: bytes, text: str) -> bytes:
    """A text without frontmatter is the body, and the note keeps its properties."""
    old = decode_exactly(content)
    head = "" if split(text).body != text else old[: len(old) - len(split(old).body)]
    lines = text.replace("\r\n", "\n").rstrip("\n") + "\n"
    return encode_like(head + (lines.replace("\n", "\r\n") if "\r\n" in old else lines), content)


def _free_path(vault: Vault, path: str, title: str) -> str:
    if taken := Resolver(vault.listing().notes).resolve(title):
        raise InvalidInput(f"{taken} exists. Choose another title.")
    return f"{path[: path.rfind('/') + 1]}{title}.md"
