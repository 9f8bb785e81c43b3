"""The names behind an export's ids."""

import unicodedata
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

from quoth.model.stream import Chat, Problem
from quoth.sources.files import File, Folder
from quoth.sources.slack.layout import CHANNEL_LISTS, PEOPLE_LISTS, lists_in
from quoth.sources.tools.jsonio import BrokenJson, Record, open_json
from quoth.sources.tools.values import as_dict, as_id, as_text
from quoth.sources.zips import ZipMember


@dataclass(slots=True)
class Directory:
    # False for day files that were taken out of their export: their folder may be any folder.
    in_export: bool = False
    people: dict[str, str] = field(default_factory=dict)
    bots: set[str] = field(default_factory=lambda: {"USLACKBOT"})
    channel_names: dict[str, str] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    _chats: dict[str, Chat] = field(default_factory=dict)

    def chat(self, folder_name: str) -> Chat:
        """The conversation in a folder. No list may have it, and then only its messages identify it."""
        return self._chats.get(_folded(folder_name)) or Chat(title=folder_name if self.in_export else None)

    def add(self, file: File) -> None:
        for listed_id, record in self._entries(file):
            name = as_text(record.get("name"))
            if file.name.lower() in PEOPLE_LISTS:
                self.people[listed_id] = person_name(record) or listed_id
                if record.get("is_bot") is True:
                    self.bots.add(listed_id)
            else:
                self.channel_names[listed_id] = name or listed_id
                self._chats[_folded(listed_id)] = self._chats[_folded(name or listed_id)] = Chat(listed_id, name)

    def _entries(self, file: File) -> Iterator[tuple[str, Record]]:
        try:
            with open_json(file) as stream:
                for _ in stream.items():
                    record = as_dict(stream.value())
                    if listed_id := as_id(record.get("id")):
                        yield listed_id, record
        except BrokenJson as error:
            reason = f"{error}, so some names are missing; download the export again"
            self.problems.append(Problem(reason, error.line, file.label))


def person_name(user: Record) -> str | None:
    """From an entry of `users.json`, or from a message's `user_profile`."""
    profile = as_dict(user.get("profile")) or user
    names = user.get("real_name"), profile.get("real_name"), profile.get("display_name"), user.get("name")
    return next((name for name in names if isinstance(name, str) and name.strip()), None)


# The last export's directory. Its channels may be read one by one, and the lists can run to many megabytes.
_latest: dict[Hashable, Directory] = {}


def directory_of(root: Folder | None) -> Directory:
    if root is None:
        return Directory()
    lists = lists_in(root, (*PEOPLE_LISTS, *CHANNEL_LISTS))
    version = tuple(map(_version, lists))
    if (directory := _latest.get(version)) is None:
        directory = Directory(in_export=True)
        for file in lists:
            directory.add(file)
        _latest.clear()
        _latest[version] = directory
    return directory


def _version(file: File) -> Hashable:
    if isinstance(file, ZipMember):
        return file.label, file.size, file.info.CRC
    return file.label, file.size, file.path and file.path.stat().st_mtime_ns


def _folded(name: str) -> str:
    """macOS stores accents and voicing marks in a folder's name apart from their letters."""
    return unicodedata.normalize("NFC", name).casefold()
