"""ChatGPT's data export: `conversations.json`, or its numbered shards."""

import re
from collections.abc import Iterator

from quoth.model.errors import NotAConversation
from quoth.model.stream import Event, Problem
from quoth.sources.base import ReadOptions, Source
from quoth.sources.chatgpt.media import MediaFiles
from quoth.sources.chatgpt.tree import read_conversation
from quoth.sources.files import File
from quoth.sources.tools.exports import each_conversation, has_export_name, is_beside_export, is_cut_short, opening_keys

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
    media = MediaFiles(file.folder)
    for item in each_conversation(file, "mapping", "ChatGPT"):
        if isinstance(item, Problem):
            yield item
        else:
            yield from read_conversation(*item, media, options)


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
