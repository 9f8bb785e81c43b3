"""ChatGPT's data export: `conversations.json`, or its numbered shards."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import Any

from quoth.core.errors import NotAConversation
from quoth.core.turns import Chat, Event, Omitted, Problem, Turn
from quoth.sources.base import ReadOptions, Source
from quoth.sources.files import File, Folder
from quoth.sources.tools.calls import without_injected
from quoth.sources.tools.content_blocks import ToolLog
from quoth.sources.tools.exports import (
    LONG_AGO,
    OTHER_BRANCHES,
    branch_to,
    each_conversation,
    has_export_name,
    is_beside_export,
    is_cut_short,
    opening_keys,
    under_chat,
    utc_time,
)
from quoth.sources.tools.jsonio import Record, as_dict, as_dicts, as_id, as_list, as_size, as_text
from quoth.sources.tools.posts import attachment

_FILE_ID = re.compile(r"file[-_][A-Za-z0-9]+")
_MEDIA_FOLDER = re.compile(r"dalle-generations|user-\w+|[0-9a-f-]{36}|audio|image|video")


class _MediaFiles:
    """Uploads, recordings and generated pictures, and where the export keeps them."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder

    def attached(self, beside: Turn, parts: list[Record], uploads: list[Record]) -> Iterator[Turn]:
        """An uploaded picture is both a part and an upload, and only the upload has its name."""
        listed = [upload.get("id") for upload in uploads]
        pointed = [facts for part in parts if (facts := _pointed_at(part)) and facts["id"] not in listed]
        for number, facts in enumerate([*uploads, *pointed], 1):
            path = self._paths.get(as_text(facts.get("id")) or "")
            yield attachment(
                beside,
                number,
                name=as_text(facts.get("name")),
                type=as_text(facts.get("mime_type")) or as_text(facts.get("mimeType")),
                size=as_size(facts.get("size")),
                path=path,
                folder=self._folder if path else None,
            )

    def generated(self, beside: Turn, parts: list[Record]) -> Iterator[Turn]:
        """The pictures that a tool drew for the person, and not the screenshots that it took for itself."""
        drawn = [part for part in parts if any(map(as_dict(part.get("metadata")).get, ("dalle", "generation")))]
        return self.attached(beside, drawn, [])

    @cached_property
    def _paths(self) -> dict[str, str]:
        return dict(_files_under(self._folder, ""))


def _pointed_at(part: Record) -> Record | None:
    part = as_dict(part.get("audio_asset_pointer")) or part
    if not (pointer := as_text(part.get("asset_pointer"))):
        return None
    kind = (as_text(part.get("content_type")) or "").partition("_")[0]
    return {"id": pointer.rpartition("/")[2], "mime_type": kind, "size": part.get("size_bytes")}


def _files_under(folder: Folder, prefix: str) -> Iterator[tuple[str, str]]:
    """Each file's id and path. A file's name starts with its id."""
    with suppress(OSError):
        for file in folder.files():
            if file_id := _FILE_ID.match(file.name):
                yield file_id[0], prefix + file.name
        for inner in folder.folders():
            if prefix.count("/") < 2 and _MEDIA_FOLDER.fullmatch(inner.name):
                yield from _files_under(inner, f"{prefix}{inner.name}/")


_SEPARATOR = "\ue202"
# A span that was cut off ends with its plain arguments. Without the dagger, the brackets are punctuation.
_SPAN = r"\ue200(?:[^\ue200\ue201]*+\ue201|[a-zA-Z0-9_\ue202]*+)|【[^【】†\n]{1,40}+†[^【】\n]*+】"
_ONE_SPAN = re.compile(_SPAN)
_SPANS = re.compile(rf"( ?)((?:{_SPAN})++)(?=(\w?))")
# U+E203 and U+E204 wrap visible sentences.
_WITHOUT_MARKERS = str.maketrans("", "", "\ue201\ue202\ue203\ue204\ue205\ue206")
_MARKER = re.compile("[\ue200-\ue206†]")


def _without_citations(text: str) -> str:
    """Remove the markers that ChatGPT's page turns into citations, links and cards."""
    if not _MARKER.search(text):
        return text
    return _SPANS.sub(_replace, text).translate(_WITHOUT_MARKERS).strip()


def _replace(match: re.Match[str]) -> str:
    space, spans, next_letter = match.groups()
    words = "".join(map(_words_in, _ONE_SPAN.findall(spans)))
    return space + words if words or next_letter else ""


def _words_in(span: str) -> str:
    """What of a span belongs to the sentence: an entity's name, or a link's label."""
    kind, first, second, *_ = [*span.strip("\ue200\ue201").split(_SEPARATOR), "", ""]
    if kind in ("url", "link_title", "video"):
        return f"[{first}]({second})" if second.startswith(("https://", "http://")) else first
    if not kind.endswith("entity"):
        return ""
    try:
        fields = as_list(json.loads(first, strict=False))
    except (ValueError, RecursionError):
        return first
    return (as_text(fields[1]) or "") if len(fields) > 1 else ""


_SPOKEN = ("text", "multimodal_text")
_WORDED_PARTS = ("audio_transcription", "text")
_MACHINERY = (
    *("user_editable_context", "model_editable_context", "thoughts", "reasoning_recap", "code", "execution_output"),
    *("tether_quote", "tether_browsing_display", "sonic_webpage", "system_error", "computer_output"),
)
# Connectors are all called through one tool, with the server and its tool in a path.
_CONNECTOR_PATH = re.compile(r'"path"\s*:\s*"/?([^"]{1,300})"')


class _DamagedMessage(ValueError):
    pass


def _read_message(key: str, message: Any, media: _MediaFiles, tools: ToolLog) -> Iterator[Turn | Omitted]:
    """The records of one message of the tree: words, a tool call or its output, or nothing."""
    if message is None:
        return
    role = _role(as_dict(message))
    if role is None or not isinstance(message.get("content"), dict):
        raise _DamagedMessage("it has no author or no content")
    turn_id = as_id(message.get("id")) or key
    beside = Turn("", "user" if role == "user" else "assistant", id=turn_id, time=_time_of(message))
    if role == "tool":
        name = as_text(message["author"].get("name")) or ""
        yield from tools.output(beside, name.partition(".")[0], _tool_text(message["content"]))
        yield from media.generated(beside, as_dicts(message["content"].get("parts")))
        if report := _research_report(message):
            said = replace(
                beside, id=as_id(report.get("id")) or f"{turn_id}#report", time=_time_of(report) or beside.time
            )
            yield from _shown(replace(said, since=2), report, media)
    elif role == "assistant" and (recipient := _recipient(message)) != "all":
        tool, arguments = recipient, _tool_text(message["content"])
        if recipient.startswith("api_tool") and (connector := _CONNECTOR_PATH.search(arguments)):
            tool, arguments = connector[1], ""
        yield from tools.call(beside, tool, arguments, recipient.partition(".")[0])
    elif _is_shown(message):
        yield from _shown(beside, message, media)
    elif role not in ("user", "assistant", "system"):
        yield Omitted.unknown("authors' messages", role)


def _is_spoken(message: Record) -> bool:
    content = as_dict(message.get("content"))
    return _is_shown(message) and _content_type(content) in _SPOKEN and bool(_words(content).strip())


def _time_of(message: Record) -> datetime | None:
    return utc_time(message.get("create_time"))


def _research_report(message: Record) -> Record | None:
    """Deep Research keeps its report as a whole message, in the state of the widget that shows it."""
    state = as_dict(as_dict(message.get("metadata")).get("chatgpt_sdk")).get("widget_state")
    try:
        state = json.loads(text, strict=False) if (text := as_text(state)) else state
    except (ValueError, RecursionError):
        raise _DamagedMessage("its widget's state is not JSON") from None
    report = as_dict(as_dict(state).get("report_message"))
    return report if isinstance(report.get("content"), dict) else None


def _shown(beside: Turn, message: Record, media: _MediaFiles) -> Iterator[Turn | Omitted]:
    content = message["content"]
    if _content_type(content) not in _SPOKEN:
        if _content_type(content) not in _MACHINERY:
            yield Omitted.unknown("messages", _content_type(content))
        return
    if not isinstance(content.get("parts"), list | None):
        raise _DamagedMessage('"parts" is not a list')
    text = without_injected(_words(content), beside.role)
    if beside.role == "assistant":
        text = _without_citations(text)
    if text.strip():
        yield replace(beside, text=text)
    for part in as_dicts(content.get("parts")):
        if part.get("content_type") not in _WORDED_PARTS and not _pointed_at(part):
            yield Omitted.unknown("parts", part.get("content_type"))
    uploads = as_dicts(as_dict(message.get("metadata")).get("attachments"))
    yield from media.attached(beside, as_dicts(content.get("parts")), uploads)


def _is_shown(message: Record) -> bool:
    hidden = as_dict(message.get("metadata")).get("is_visually_hidden_from_conversation") is True
    return _role(message) in ("user", "assistant") and _recipient(message) == "all" and not hidden


def _role(message: Record) -> str | None:
    role = as_text(as_dict(message.get("author")).get("role"))
    return role and role.lower()


def _recipient(message: Record) -> str:
    return as_text(message.get("recipient")) or "all"


def _content_type(content: Record) -> str:
    return as_text(content.get("content_type")) or "text"


def _words(content: Record) -> str:
    """A voice turn's words are in a part of their own."""
    parts = (
        part.get("text") if as_dict(part).get("content_type") in _WORDED_PARTS else part
        for part in as_list(content.get("parts"))
    )
    return "\n".join(filter(as_text, parts))


def _tool_text(content: Record) -> str:
    return _words(content) or as_text(content.get("text")) or as_text(content.get("result")) or ""


def _read_conversation(line: int, record: Record, media: _MediaFiles, options: ReadOptions) -> Iterator[Event]:
    """Read the branch of a conversation's tree that the person last saw."""
    chat = Chat(as_id(record.get("conversation_id")) or as_id(record.get("id")), as_text(record.get("title")))
    return under_chat(chat, line, _events(record, media, ToolLog(options.tool_output)))


def _events(record: Record, media: _MediaFiles, tools: ToolLog) -> Iterator[Event]:
    nodes = record["mapping"]
    if not isinstance(nodes, dict) or (nodes and not any("message" in as_dict(node) for node in nodes.values())):
        yield Problem('"mapping" is not a tree of messages')
        return
    parents = _parents(nodes)
    leaf = as_id(record.get("current_node"))
    branch = branch_to(leaf if leaf in nodes else _newest_leaf(nodes, parents), parents)
    # Order is the tree's: an answer is often stamped before its question.
    for key in branch:
        try:
            yield from _read_message(key, _message(nodes[key]), media, tools)
        except _DamagedMessage as error:
            yield Problem(f"message {key[:40]} is damaged ({error})")
    if others := sum(_is_spoken(as_dict(_message(nodes[key]))) for key in nodes.keys() - set(branch)):
        if branch and (parents[branch[0]] is not None or not isinstance(nodes[branch[0]], dict)):
            yield Problem(f"the chain of messages is broken, which cuts off {others} of them")
        else:
            yield Omitted(OTHER_BRANCHES, others)


def _message(node: Any) -> Any:
    return node.get("message") if isinstance(node, dict) else node


def _parents(nodes: Record) -> dict[str, str | None]:
    listed_by = {as_id(child): key for key, node in nodes.items() for child in as_list(as_dict(node).get("children"))}
    parents = {key: as_id(as_dict(node).get("parent")) for key, node in nodes.items()}
    return {key: parent if parent in nodes else listed_by.get(key, parent) for key, parent in parents.items()}


def _newest_leaf(nodes: Record, parents: dict[str, str | None]) -> str | None:
    def written(key: str) -> datetime:
        # A hidden leaf has no time of its own.
        times = (_time_of(as_dict(_message(nodes.get(each or "")))) for each in (key, parents[key]))
        return next(filter(None, times), LONG_AGO)

    inner = set(parents.values())
    return max(reversed([key for key in nodes if key not in inner] or list(nodes)), key=written, default=None)


_NODE = re.compile(r'"(?:parent|message)"\s*:\s*(?:null|"|\{)')
_VIEWER = re.compile(r"\bjsonData\s*=\s*\[")
_UPLOAD = re.compile(r"file[-_][A-Za-z0-9]{16,}(?:[-.].*)?")
_ACCOUNT_FILES = frozenset(
    f"{stem}.json"
    for stem in (
        *("user", "user_settings", "export_manifest", "message_feedback", "model_comparisons"),
        *("shared_conversations", "shopping", "sora"),
    )
)
_INSTEAD = "import conversations.json, or the whole zip"


def _recognise(file: File) -> bool:
    head = file.head_text
    if has_export_name(file) and head.split() in (["[]"], ["[", "]"]):
        raise NotAConversation("the export holds no conversations; check that it came from the right account")
    if head.lstrip().startswith("<") and '"mapping"' in head and _VIEWER.search(head):
        raise NotAConversation(f"this is the viewer of a ChatGPT export, and repeats its conversations; {_INSTEAD}")
    if _is_export(file):
        return True
    if file.name in _ACCOUNT_FILES and ('"chatgpt_plus_user"' in head or is_beside_export(file)):
        raise NotAConversation(f"this holds a ChatGPT account's details, not its conversations; {_INSTEAD}")
    if _UPLOAD.fullmatch(file.name) and is_beside_export(file):
        raise NotAConversation("this file was attached to a ChatGPT conversation; move it elsewhere to import it alone")
    return False


def _is_export(file: File) -> bool:
    head = file.head_text
    if has_export_name(file) and '"create_time"' in head and ('"mapping"' in head or is_cut_short(file)):
        return True  # However early it is damaged, it should get a true error.
    if '"mapping"' not in head and '"current_node"' not in head:
        return False
    keys = opening_keys(head)
    if "mapping" in keys:
        return "create_time" in keys or bool(_NODE.search(head))
    return {"current_node", "create_time"} <= keys


def _read(file: File, options: ReadOptions) -> Iterator[Event]:
    media = _MediaFiles(file.folder)
    for item in each_conversation(file, "mapping", "ChatGPT"):
        if isinstance(item, Problem):
            yield item
        else:
            yield from _read_conversation(*item, media, options)


SOURCE = Source(
    name="chatgpt",
    title="ChatGPT",
    category="assistant",
    shared_as="ai-chats",
    obtain="In ChatGPT, choose Settings > Data controls > Export data. Import the zip from the e-mailed link.",
    recognise=_recognise,
    read=_read,
    version=2,
)
