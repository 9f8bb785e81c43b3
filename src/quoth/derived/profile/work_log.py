"""A coding conversation's records in order, for asking what came after a message and which replies report work."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from quoth.chats.projects import is_other_checkout
from quoth.chats.work import changed_paths, effects_of, work_in
from quoth.core.profile import Section
from quoth.core.work import Excerpt, Work
from quoth.derived.profile.quotes import EACH_END, Statement, statements_in
from quoth.store import Store
from quoth.store.handoffs import PointRow
from quoth.store.messages import END
from quoth.store.work import WorkRecord
from quoth.text import effects
from quoth.text.cues import NEGATION
from quoth.text.prompts import content_words, stems, topic_words
from quoth.text.secrets import Masker, secrets_in

_RECORDS_READ = 4000
LINE_LENGTH = 160
_DEED = re.compile(r"(?i)\W*(?:done\b\W*)?(?:created|filed|posted|replied|pushed|merged|rebased|reverted|deployed)\b")
INQUIRY = re.compile(r"(?i)>|(?:\w+[,:]? )?(?:why|what|when would|is|are|does|did)\b")
_SUMMING_UP = re.compile(r"(?i)\W*(?:done|i(?:'ve| have| made))\b")
_CHORE = re.compile(r"(?i)(?:(?:task|step) \d+: )?(?:(?:re-?)?run|verify|commit|push|final)\b")
_NOT_DONE = re.compile(r"(?i)\b(?:still|yet|next|remain\w*|left|later|pending|will|to-?do|tomorrow)\b|\?|'ll\b")


class _Exchange(NamedTuple):
    has_calls: bool
    has_changes: bool
    is_inquiry: bool
    # The reply that closes it, unless it was cut short.
    report: WorkRecord | None


class WorkLog:
    """The last records of one conversation. Of one that is no coding session, it tells nothing."""

    def __init__(self, store: Store, conversation_id: int, *, whole: bool = False) -> None:
        self._store = store
        start = -END if whole else store.work.start_of_last(conversation_id, _RECORDS_READ)
        work = work_in(store, conversation_id, start)
        self.work = work or Work()
        self.records = store.work.records(conversation_id, start, END) if work else []
        self.numbers = {each.id: number for number, each in enumerate(self.records)}
        self.by_ref = {each.ref: each for each in self.records}
        self._folder = store.work.folder(conversation_id) or ""
        self._conversation_id = conversation_id
        self._statements: dict[int, list[Statement]] = {}

    def is_narration(self, message_id: int) -> bool:
        """Whether more calls follow a reply before the user's next turn."""
        rest = takewhile(lambda each: not is_prompt(each), self.after(message_id))
        return any(each.kind == "tool" for each in rest)

    def has_calls_after(self, message_id: int) -> bool:
        return any(each.kind == "tool" for each in self.after(message_id))

    def has_changes_after(self, message_id: int) -> bool:
        return any(each.id in self._changes for each in self.after(message_id))

    def was_done_after(self, message_id: int, task: str) -> bool:
        """Whether a later report or commit tells of the task. A chore such as "run the tests" takes only a command."""
        later = self.after(message_id)
        if _CHORE.match(task) or not topic_words(task):
            return any(effects.SHELL_TOOL.fullmatch(str(each.meta.get("tool"))) for each in later)
        refs = {each.ref for each in later}
        told = [each.subject for each in self.work.commits if each.ref in refs and not each.undone]
        for report in (each for each in self.reports if each.ref in refs):
            told += [each.text for each in self.read(report) if not each.is_work_left]
        return tells_of(told, task)

    def repeats_secret(self, text: str) -> bool:
        """A reply may repeat a password that the user gave, with nothing to mark it."""
        return any(secret in text for secret in self._given)

    @cached_property
    def _given(self) -> set[str]:
        typed = {each.id: each.text[:EACH_END] for each in self.records if is_prompt(each)}
        asked = self._store.messages.asked_for(typed)
        return {text[start:end] for id, text in typed.items() for start, end, _ in secrets_in(text, asked.get(id))}

    @cached_property
    def _changes(self) -> set[int]:
        """The calls that changed a file of the checkout."""
        changed = ((each, changed_paths(each, effects_of(each), self._folder)) for each in self.records)
        return {call.id for call, paths in changed if any(self.is_inside(*each) for each in paths)}

    def is_inside(self, name: str, path: str) -> bool:
        """A file outside the checkout is scratch, or another project's."""
        return name != path or not self._folder

    def is_elsewhere(self, ref: str) -> bool:
        """Whether a call ran git in another repository of this machine."""
        place = effects.joined(self._folder, str(effects_of(self.by_ref[ref]).get("folder") or "."))
        return not f"{place}/".startswith(f"{self._folder}/") and is_other_checkout(place, self._folder)

    @cached_property
    def reports(self) -> list[WorkRecord]:
        """The replies that close a piece of work, which may have taken several exchanges."""
        reports, is_owed = [], False
        for exchange in _exchanges(self.records, self._changes):
            is_owed = is_owed or exchange.has_changes
            if (report := exchange.report) is None or (exchange.is_inquiry and not exchange.has_changes):
                continue
            is_work = is_owed and (exchange.has_calls or _SUMMING_UP.match(report.text))
            if is_work or (exchange.has_calls and _DEED.match(report.text)):
                reports.append(report)
                is_owed = False
        return reports

    def place_of(self, excerpt: Excerpt) -> int:
        return self.numbers[self.by_ref[excerpt.ref].id]

    def after(self, message_id: int) -> Sequence[WorkRecord]:
        return self.records[self.numbers.get(message_id, len(self.records)) + 1 :]

    def masker(self, record: WorkRecord) -> Masker:
        return self._store.messages.maskers([record.id])[record.id]

    def read(self, record: WorkRecord) -> list[Statement]:
        """Its sentences, without those that hold a secret."""
        if record.id not in self._statements:
            found = statements_in(record.text, self.masker(record))
            self._statements[record.id] = [each for each in found if not self.repeats_secret(each.text)]
        return self._statements[record.id]

    def point(self, section: Section, text: str, ref: str) -> PointRow:
        """A point that cites the record with this ref."""
        if record := self.by_ref.get(ref):
            return PointRow(section, text, record.id)
        # The notice of the branch may be older than the records that were read.
        notice = self._store.work.branch_before(self._conversation_id, END)
        return PointRow(section, text, notice and notice.id)


def tells_of(reports: Sequence[str], task: str) -> bool:
    """Whether statements of work that was done hold most of a task's subject."""
    wanted = stems(topic_words(task))
    done = (each for each in reports if not is_undone(each))
    told = {stem for each in done for stem in stems(content_words(each))}
    return 3 * len(wanted & told) >= 2 * len(wanted) > 0


def is_undone(sentence: str) -> bool:
    return bool(NEGATION.search(sentence) or _NOT_DONE.search(sentence))


def is_prompt(record: WorkRecord) -> bool:
    return record.kind == "message" and record.role != "assistant"


def is_todo_list(record: WorkRecord) -> bool:
    return bool(effects.TODO_TOOL.fullmatch(str(record.meta.get("tool"))))


def is_plan(record: WorkRecord) -> bool:
    """Not every host presents its plans by a tool."""
    is_presented = "tool" in record.meta or record.text.startswith("# ")
    is_reply = record.kind == "message" and record.role == "assistant"
    return is_reply and is_presented and record.meta.get("outcome") != "refused"


def _exchanges(records: Sequence[WorkRecord], changes: set[int]) -> Iterator[_Exchange]:
    starts = [number for number, each in enumerate(records) if is_prompt(each)]
    for start, stop in zip([0, *starts], [*starts, len(records)], strict=True):
        # Ticking off the list may come after the report.
        own = [each for each in records[start:stop] if each.role == "assistant" and not is_todo_list(each)]
        calls = [each for each in own if each.kind == "tool"]
        closing = takewhile(lambda each: each.kind != "tool", reversed(own))
        # A background task that ends after the report draws a short remark.
        replies = (each for each in closing if each.kind == "message")
        report = max(replies, key=lambda each: len(each.text), default=None)
        is_report = report and not ("tool" in report.meta or is_plan(report) or report.text.endswith(":"))
        has_changes = any(each.id in changes for each in calls)
        is_inquiry = start < stop and is_prompt(records[start]) and bool(INQUIRY.match(records[start].text))
        yield _Exchange(bool(calls), has_changes, is_inquiry, report if is_report else None)
