"""The library's messages in the site's terms: a page for a command, a field for a flag, and a name for a ref."""

import re
from collections.abc import Iterator
from functools import cache, cached_property

from markupsafe import Markup

from quoth.core.groups import LIVE
from quoth.sources.registry import each_source
from quoth.web.visit import Visit

DATE_ORDERS = {"dmy": "Day first", "mdy": "Month first", "ymd": "Year first"}
# The commands whose work a page does, by their first word.
_PAGES = {
    "archive": ("/archive", "the page of archived notes"),
    "conversations": ("/conversations", "the Conversations page"),
    "people": ("/people", "the People page"),
    "projects": ("/projects", "the Projects page"),
    "restore": ("/trash", "the Trash page"),
    "review": ("/review", "the Review page"),
    "search": ("/search", "the Search page"),
    "sources": ("/import#exports", "“How to get an export”"),
    "tasks": ("/tasks", "the Tasks page"),
}
_FIELDS = {
    "conversation": "In the conversation",
    "date": "Start",
    "include-forgotten": "Bring back",
    "max-tokens": "Most tokens",
    "matching": "Holding these words",
    "person": "By the person",
    "rebuild": "Correct their times",
    "source": "Source",
    "timezone": "Time zone",
}
# Advice that needs other words on the site, and not only other names.
_REWORDED = {
    r"The sources are: [\w, -]+\. ": "",
    r"(, and name it with|, name it with|, with) --space( [\w-]+(?=\.))?": ", after switching to it",
    r"with --person (?=h\w{10})": "from the page of ",
    r"Name (each that you mean by its|one by( its)?) ref:": "Open the one that you mean:",
    r"^r\w{10}(?= (?:is|was) )": "This proposal",
    r"(?<=[Tt]he proposal) r\w{10},?| \([rm]\w{10}\)|(?<=[Tt]he message) m\w{10}": "",
    r"(?<=is not in )m\w{10}": "the message",
    r"Run the same command to carry on": "Start it again to carry on",
    r"the same command carries on": "the next run carries on",
    r"`quoth note restore`": "`quoth note list --archived`",
    r"(?:(is )?called|(has) (?:the|that) (?:id or )?ref) '[a-z][0-9a-hjkmnp-tv-z]{10}'": lambda ref: (
        f"{'is ' if ref[1] or ref[2] else ''}at this address"
    ),
    r"leave the flag out": "choose “Automatic”",
    r"leave out --source": "set “Source” to “Automatic”",
    r"pass --source (\w+)": lambda flag: f"set “Source” to “{source_name(flag[1])}”",
    r"(pass )?--date-order (dmy|mdy|ymd)": lambda flag: f"{'choose ' if flag[1] else ''}“{DATE_ORDERS[flag[2]]}”",
    rf"(pass )?--({'|'.join(_FIELDS)})(?![\w-])": lambda flag: f"{'fill in ' if flag[1] else ''}“{_FIELDS[flag[2]]}”",
    r"--(include-subagents|max-file-size)": lambda flag: f"the setting `{flag[1].replace('-', '_')}`",
    r" If this one is gone, `quoth read \w+` still shows it\.": " Quoth keeps its own copy.",
    r", or `quoth graph rebuild` with the same --vault| `quoth graph rebuild` keeps an index\.": "",
    r"[Rr]un `quoth index`|`quoth index`(?= finishes| succeeds)": lambda advice: (
        f"{ {'R': 'Choose ', 'r': 'choose '}.get(advice[0][0], '') }“Catch up” on the overview"
    ),
    # Of a backup, which no page restores.
    r"`quoth restore`(?= puts| again| or)": "`quoth restore FILE`",
}
_PART = re.compile(
    r"`(?P<code>[^`\n]+)`|^  (?P<listed>[chp]\w{10})  (?P<label>.+)|\b(?P<ref>[chp][0-9a-z]{10})\b", re.MULTILINE
)
_LINK = Markup('<a href="{}"><bdi>{}</bdi></a>')


def source_name(name: str) -> str:
    """A source as its makers write it. An export may name one that is unknown, which stays as it is."""
    return _source_names().get(name, name)


@cache
def _source_names() -> dict[str, str]:
    return {LIVE: "Recorded live"} | {source.name: source.title for source in each_source()}


class Names:
    """What the refs of a space's conversations, people and senders stand for. Each kind is read once, if at all."""

    def __init__(self, visit: Visit) -> None:
        self._memory, self._space = visit.memory, visit.space

    def of(self, ref: str) -> str | None:
        return (self._conversations if ref.startswith("c") else self._people).get(ref)

    @cached_property
    def _conversations(self) -> dict[str, str]:
        lists = (self._memory.conversations.list(space=self._space, trashed=each) for each in (False, True))
        return {each.ref: each.title for listed in lists for each in listed}

    @cached_property
    def _people(self) -> dict[str, str]:
        people = self._memory.people
        senders = {each.ref: each.name or each.author_id or "No name" for each in people.handles(space=self._space)}
        return senders | {each.ref: each.name for each in people.list(space=self._space)}


def worded(visit: Visit, message: str) -> Markup:
    """A message as HTML. A command that no page replaces is set as code."""
    if isinstance(message, Markup):
        return message
    for pattern, words in _REWORDED.items():
        message = re.sub(pattern, words, message)  # type: ignore[call-overload]
    return Markup().join(_parts(visit, message))


def _parts(visit: Visit, message: str) -> Iterator[str]:
    names, end = Names(visit), 0
    for part in _PART.finditer(message):
        yield message[end : part.start()]
        end = part.end()
        if code := part["code"]:
            yield _command(visit, code, opens_sentence=message[: part.start()][-2:] in ("", ". ", "? "))
        elif name := part["label"] or names.of(part["ref"]):
            yield _LINK.format(visit.url(f"/open/{part['listed'] or part['ref']}"), name)
        else:
            yield part[0]
    yield message[end:]


def _command(visit: Visit, code: str, opens_sentence: bool) -> Markup:
    program, command, *_ = [*code.split(), "", ""]
    command = "restore" if "--trashed" in code else "archive" if "--archived" in code else command
    if program != "quoth" or command not in _PAGES or code.endswith(" FILE"):
        return Markup("<code>{}</code>").format(code)
    path, page = _PAGES[command]
    return _LINK.format(visit.url(path), page[0].upper() + page[1:] if opens_sentence else page)
