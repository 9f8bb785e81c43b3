"""Telegram Desktop's exports of one chat or a whole account, as JSON or HTML."""

from collections.abc import Iterator

from quoth.core.errors import NotAConversation, Unreadable
from quoth.core.turns import Event
from quoth.sources.base import ReadOptions, Source
from quoth.sources.files import File, Folder
from quoth.sources.telegram import html_pages, json_export
from quoth.sources.tools.posts import replies_reach_files, sent_in_a_chat

_JSON_NAME = "result.json"


def _recognise(file: File) -> bool:
    if json_export.matches(file):
        return True
    if html_pages.matches(file):
        if _is_in_account_json(file):
            raise NotAConversation(f"an HTML copy of a Telegram chat; import the export's {_JSON_NAME}, which holds it")
        return True
    if html_pages.is_index(file):
        raise NotAConversation("a page of a Telegram export that holds no messages; import the export's folder")
    if _was_sent(file):
        raise sent_in_a_chat("Telegram")
    return False


@replies_reach_files
def _read(file: File, options: ReadOptions) -> Iterator[Event]:
    if html_pages.matches(file):
        twin = _json_twin(file)
        return json_export.read(twin) if twin else html_pages.read(file, options.timezone)
    if file.head_text.lstrip().startswith("{"):
        return json_export.read(file)
    raise Unreadable(f"this is not a Telegram export; import its {_JSON_NAME} or messages.html")


def _companions(file: File) -> list[File]:
    if not html_pages.matches(file):
        return _html_twins(file)
    return [each for each in (*html_pages.pages_of(file), _json_twin(file)) if each and each.label != file.label]


def _json_twin(page: File) -> File | None:
    """The same chat as JSON, which is read instead: it has exact times and the ids of the chat and its senders."""
    twin = page.folder.file(_JSON_NAME)
    return twin if twin and _same_chat(twin, html_pages.pages_of(page)[0]) else None


def _html_twins(export: File) -> list[File]:
    first = export.folder.file(html_pages.FIRST_PAGE)
    return html_pages.pages_of(first) if first and _same_chat(export, first) else []


def _same_chat(export: File, page: File) -> bool:
    opening = html_pages.first_message(page)
    return opening is not None and opening in json_export.first_messages(export)


def _is_in_account_json(page: File) -> bool:
    top = _account_folder(page.folder)
    export = top.file(_JSON_NAME) if top else None
    return export is not None and json_export.is_account(export)


def _was_sent(file: File) -> bool:
    home = file.folder.parent if file.folder.name == "files" else None
    if home is None:
        return False
    if (page := home.file(html_pages.FIRST_PAGE)) and html_pages.matches(page):
        return True
    export = (_account_folder(home) or home).file(_JSON_NAME)
    return export is not None and json_export.matches(export)


def _account_folder(chat: Folder) -> Folder | None:
    """The top of a whole-account export, given one of its `chats/chat_NNN` folders."""
    return chat.parent.parent if chat.parent and chat.parent.name == "chats" else None


SOURCE = Source(
    name="telegram",
    title="Telegram",
    category="chat",
    shared_as="chats",
    version=2,
    obtain="In Telegram Desktop, choose Export chat history in a chat's menu, or Settings > Advanced > "
    "Export Telegram Data for every chat. JSON is better than HTML: it has exact times and the senders' ids.",
    recognise=_recognise,
    read=_read,
    companions=_companions,
)
