"""A Slack workspace export: lists of people and channels, and a folder of day files for each channel.

One of the lists stands for the whole export. A day file stands for its channel.
"""

from collections.abc import Iterator

from quoth.model.errors import NotAConversation, Unreadable
from quoth.model.stream import Event, Omitted, Problem
from quoth.sources.base import ReadOptions, Source
from quoth.sources.files import File, Folder
from quoth.sources.slack import layout
from quoth.sources.slack.directory import Directory, directory_of
from quoth.sources.slack.messages import events_of
from quoth.sources.tools.jsonio import BrokenJson, open_json


def _recognise(file: File) -> bool:
    if layout.stands_for_export(file):
        return True
    if not layout.holds_messages(file):
        return False
    if not layout.is_named_as_day(file) and layout.root_above(file.folder):
        raise NotAConversation("a file in a Slack channel's folder that is not one of its days (YYYY-MM-DD.json)")
    return True


def _read(file: File, options: ReadOptions) -> Iterator[Event]:
    root, channels = _extent(file)
    if not channels:
        raise Unreadable("no folder of day files lies beside this list; import the whole Slack export")
    if not layout.stands_for_export(file) and not layout.is_named_as_day(file) and not layout.holds_messages(file):
        raise Unreadable("this is not part of a Slack export; import the export's zip or folder")
    directory = directory_of(root)
    yield from directory.problems
    if not directory.people:
        yield Omitted("names from Slack's users.json, which is not above the channel's folder (ids stand for them)")
    for folder, days in channels:
        yield directory.chat(folder.name)
        for day in days:
            yield from _day(day, directory, None if day.label == file.label else day.label)


def _extent(file: File) -> tuple[Folder | None, list[tuple[Folder, list[File]]]]:
    """The export's top folder, if it is there, and the day files of each channel that this file stands for."""
    folder = file.folder
    if layout.stands_for_export(file):
        return folder, [(channel, days) for channel in folder.folders() if (days := layout.days_in(channel))]
    return layout.root_above(folder), [(folder, layout.days_in(folder) if layout.is_named_as_day(file) else [file])]


def _companions(file: File) -> list[File]:
    root, channels = _extent(file)
    related = [*(layout.lists_in(root) if root else ()), *(day for _, days in channels for day in days)]
    return [each for each in related if each.label != file.label]


def _day(day: File, directory: Directory, label: str | None) -> Iterator[Event]:
    try:
        with open_json(day) as stream:
            for line in stream.items():
                for event in events_of(stream.value(), directory):
                    yield Problem(event.reason, line, label) if isinstance(event, Problem) else event
            if stream.peek():
                yield Problem("more text follows the day's messages, and is not read", stream.line, label)
    except BrokenJson as error:
        yield Problem(f"{error}, so the rest of the day is not read; download the export again", error.line, label)


SOURCE = Source(
    name="slack",
    title="Slack",
    category="chat",
    shared_as="chats",
    obtain="A workspace owner or admin chooses Import/Export Data in the workspace settings. "
    "Import the zip, or the folder that it unpacks to.",
    recognise=_recognise,
    read=_read,
    version=2,
    companions=_companions,
)
