"""The earlier work in one repository. It is read from the messages, so it is there as soon as they are."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import accumulate, islice

from quoth.chats.projects import branch_of, checkout_of, checkout_root, is_on_this_machine, project_of
from quoth.chats.work import branch_in, changed_paths, effects_of, name_in
from quoth.core.briefing import CompactedWork, PastSession, StandingRule
from quoth.core.profile import SECTIONS, Handoff, Section
from quoth.core.times import instant
from quoth.derived.profile.commands import working_commands
from quoth.derived.profile.extraction import glean
from quoth.derived.profile.handoffs import Handoffs, last_stretch
from quoth.derived.profile.loading import can_meet
from quoth.derived.profile.work_log import WorkLog, tells_of
from quoth.derived.profile.work_points import corrections_in, is_stop, last_plan
from quoth.store.handoffs import HandoffRow, SpokenMessage
from quoth.store.messages import END
from quoth.store.preferences import PreferenceRow
from quoth.store.scope import SpaceScope
from quoth.store.work import ProjectConversation
from quoth.text.conflicts import conflict
from quoth.text.effects import is_rooted
from quoth.text.standing_rules import LONGEST_MESSAGE, Rule, is_same_rule, rules_in_force

_SESSIONS, _ON_BRANCH, _RULES = 4, 2, 8
_WRITTEN: tuple[Section, ...] = ("settled", "unfinished", "unanswered", "discovered")
# Of all but the first session only the end is read, since what they decided and found out is not told.
_LAST_MESSAGES = 10
# How many of the checkout's newest records are searched for each thing, so that a long history costs no more.
_FOR_RULES, _FOR_BRANCH, _FOR_COMMANDS = 100_000, 20_000, 5000
# How many folders that are gone are compared with this one, and by how many records of each last session.
_GONE, _FOR_FILES = 8, 200
# Two clients' repositories may both be called `api`, and share such files and one more by chance.
_FEWEST_FILES = 2
_IN_ANY_REPOSITORY = re.compile(
    r"(?i)\..*|\w*file|[\w.-]+\.(?:md|json|toml|lock|txt|mod|sum|ya?ml|html)|(?:.*/)?"
    r"(?:index|main|app|mod|lib|server|routes|urls|models|views|page|layout|config|settings|types|utils|__init__)\.\w+"
)


class Checkout:
    """The sessions, rules and commands of the repository that a folder is in.

    A project's name is only a label, which another repository may have too. What has the name and no folder at all
    counts as this checkout's, as does the work of a folder that is gone, if the files that it changed are here.
    """

    def __init__(self, scope: SpaceScope, folder: str) -> None:
        self._scope = scope
        self._store = scope.store
        self._project = project_of(folder)
        self._path = checkout_of(folder)
        self._root = checkout_root(f"{folder}/.git") or folder
        self._handoffs = Handoffs(scope, "hook")
        self.branch = branch_of(folder)

    def sessions(self) -> list[PastSession]:
        """The last few, with those on the present branch first."""
        on_branch = (
            list(islice(filter(self._is_on_branch, self._newest(_FOR_BRANCH)), _ON_BRANCH)) if self.branch else []
        )
        chosen = list(dict.fromkeys([*on_branch, *self._own[:_SESSIONS]]))[:_SESSIONS]
        told: dict[ProjectConversation, PastSession] = {}
        for each in sorted(chosen, key=self._own.index):
            points = self._points(each.id, is_first=each == chosen[0])
            ref, end = self._store.work.last_session(each.id)
            is_made_up = each.title.split(" · ")[0] == each.source
            session = PastSession(ref, None if is_made_up else each.title, instant(end), points)
            told[each] = _without_closed(session, list(told.values()))
        return [told[each] for each in chosen]

    @cached_property
    def handoff(self) -> Handoff | None:
        """The newest, if somebody wrote it and it is not older than all the sessions that are told."""
        newest = self._handoffs.newest_if_written(self._project, self._was_left_here) if self._project else None
        if newest is None:
            return None
        oldest = instant(self._own[_SESSIONS - 1].start) if len(self._own) >= _SESSIONS else None
        return None if oldest and oldest > newest.time else newest

    @cached_property
    def rules(self) -> list[StandingRule]:
        """The owner's standing corrections, the weightiest first, but for those that the profile has settled."""
        prompts = self._store.work.prompts([each.id for each in self._newest(_FOR_RULES)], LONGEST_MESSAGE)
        rules = rules_in_force((each.conversation_id, each.text) for each in prompts)
        decided = self._store.preferences.decided_quotes(self._scope.space_id) if rules else set()

        def is_open(rule: Rule) -> bool:
            last = prompts[rule.sayings[-1].number]
            since = (each.value for each in self._preferences if each.last_seen >= (last.time or 0))
            return not (
                any((prompts[each.number].id, each.words) in decided for each in rule.sayings)
                or any(is_same_rule(each, rule.wording.words) or conflict(each, rule.wording.words) for each in since)
                or self._store.preferences.was_deleted(last.id)
            )

        found = [(prompts[each.wording.number], each.wording.words) for each in islice(filter(is_open, rules), _RULES)]
        maskers = self._store.messages.maskers({prompt.id for prompt, _ in found})
        return [StandingRule(maskers[each.id].quote(words), each.ref, instant(each.time)) for each, words in found]

    def commands(self) -> list[str]:
        """The commands that work here, the most used first."""
        calls = (
            (each.id, each.folder or self._path, call)
            for each in reversed(self._newest(_FOR_COMMANDS))
            for call in self._store.work.calls(each.id, self._store.work.start_of_last(each.id, _FOR_COMMANDS))
        )
        return working_commands(calls, [*(each.text for each in self.rules), *(p.value for p in self._preferences)])

    def _points(self, conversation_id: int, is_first: bool) -> dict[Section, list[str]]:
        """A stored automatic hand-off is not used: work may have gone on after it."""
        said = last_stretch(self._store, conversation_id)
        points = _gleaned(said if is_first else said[-_LAST_MESSAGES:], WorkLog(self._store, conversation_id))
        if written := self._handoffs.written_for(conversation_id, said):
            # Its author knew better what is open. What is shown whole need not be told again.
            is_shown = self.handoff is not None and self.handoff.ref == written.ref
            points |= {name: [] if is_shown else [each.text for each in getattr(written, name)] for name in _WRITTEN}
        return points

    @cached_property
    def _preferences(self) -> list[PreferenceRow]:
        """Those that hold here and that the owner stated."""
        stored = self._store.preferences.all(self._scope.space_id).values()
        return [each for each in stored if each.stated_at and can_meet(each.project, self._project)]

    @cached_property
    def _named(self) -> dict[ProjectConversation, str | None]:
        """The conversations with the project's name, the newest first, each with the path of its checkout."""
        named = self._store.work.of_project(self._scope.space_id, self._project) if self._project else []
        path_of = cache(checkout_of)
        return {each: each.checkout or (path_of(each.folder) if each.folder else None) for each in named}

    @cached_property
    def _own(self) -> list[ProjectConversation]:
        """The newest first. A subagent's prompts are not the owner's words, and its work is its parent's."""
        own = (each for each, path in self._named.items() if path in self._paths)
        return [each for each in own if "/agent-" not in (each.source_id or "")]

    @cached_property
    def _paths(self) -> set[str | None]:
        """Where this checkout is, and where it was: before a move, in a worktree or on another machine."""
        paths: set[str | None] = {None, self._path}
        gone = (each for each in dict.fromkeys(self._named.values()) if each and not is_on_this_machine(each))
        return paths.union(filter(self._has_files_of, islice((each for each in gone if each not in paths), _GONE)))

    def _has_files_of(self, path: str) -> bool:
        """Whether most of the files that the last sessions changed there are here."""
        names: set[str] = set()
        for each in islice((each for each, its in self._named.items() if its == path), _SESSIONS):
            for call in self._store.work.records(each.id, self._store.work.start_of_last(each.id, _FOR_FILES), END):
                changed = changed_paths(call, effects_of(call), each.folder or "")
                names.update(name_in(path, whole) if whole.startswith(path) else name for name, whole in changed)
        inside = [each for each in names if not is_rooted(each) and not _IN_ANY_REPOSITORY.fullmatch(each)]
        here = sum(os.path.exists(f"{self._root}/{each}") for each in inside)  # noqa: PTH110
        return here >= _FEWEST_FILES and 2 * here > len(inside)

    def _newest(self, records: int) -> list[ProjectConversation]:
        before = accumulate((each.records for each in self._own), initial=0)
        return [each for each, count in zip(self._own, before, strict=False) if count < records]

    def _is_on_branch(self, conversation: ProjectConversation) -> bool:
        notice = self._store.work.branch_before(conversation.id, END)
        return notice is not None and branch_in(notice) == self.branch

    def _was_left_here(self, handoff: HandoffRow) -> bool:
        if noted := self._store.captures.checkout("handoffs", self._scope.space_id, handoff.ref):
            return noted in self._paths
        its = handoff.conversation and handoff.conversation.id
        return all(path in self._paths for each, path in self._named.items() if each.id == its)


def compacted_work(scope: SpaceScope, conversation_id: int) -> CompactedWork:
    """The goal, plan, corrections and files of one conversation."""
    log = WorkLog(scope.store, conversation_id, whole=True)
    return CompactedWork(
        ref=scope.store.conversations.get(conversation_id).ref,
        points=_gleaned(last_stretch(scope.store, conversation_id), log),
        plan=last_plan(log),
        corrections=corrections_in(log),
    )


def _gleaned(said: Sequence[SpokenMessage], log: WorkLog) -> dict[Section, list[str]]:
    sections: dict[Section, list[str]] = {name: [] for name in SECTIONS}
    for point in glean(said, log):
        sections[point.section].append(point.text)
    return sections


def _without_closed(session: PastSession, later: Sequence[PastSession]) -> PastSession:
    """Without the open work that a later session did, and the questions that going on with the branch has settled."""
    points = dict(session.points)
    reports = list(_reports(later))
    is_continued = any(each.points["branch"] == points["branch"] for each in later)
    points["unfinished"] = [
        each for each in points["unfinished"] if not (tells_of(reports, each) or (is_continued and is_stop(each)))
    ]
    points["unanswered"] = [] if is_continued else points["unanswered"]
    return session._replace(points=points)


def _reports(sessions: Sequence[PastSession]) -> Iterator[str]:
    for each in sessions:
        for text in (*each.points["done"], *each.points["ending"][1:][-1:]):
            yield from text.splitlines()
