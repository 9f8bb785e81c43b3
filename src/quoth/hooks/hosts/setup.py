"""`quoth.Setup`: from a new install to coding agents that remember."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from itertools import chain

from quoth.core.errors import QuothError, foreseen_reason
from quoth.core.hits import Hits
from quoth.core.imports import ImportSummary
from quoth.core.names import checked_space
from quoth.core.records import Progress
from quoth.core.setup import HostSetup, SetupReport, TranscriptFolder
from quoth.core.sharing import parse_share, share_text
from quoth.hooks.hosts.catalogue import Host, all_hosts, host_named
from quoth.hooks.hosts.plan import chosen_share, command_for, connecting, takes_options
from quoth.hooks.hosts.wiring import HostSettings
from quoth.ingest.request import ImportRequest
from quoth.memory import Memory
from quoth.text.keywords import WordCounts

_SESSIONS_TRIED = 8
_QUERY_WORDS = 4
_HITS_SHOWN = 3


class Setup:
    """Finds the coding agents on this machine, connects them to a memory, and imports their history.

    Args:
        memory: The memory.
        hosts: Names such as `codex`. By default those that are found, except any that uses another home or space.
        space: The space. By default the `space` setting.
        share: What the agents see beside coding transcripts: `all`, `none`, or kinds such as `mail,meetings`. By
            default each keeps what it has.
        history: Whether to import the transcripts that are there already.

    Raises:
        InvalidInput: A host or a kind is unknown, or that cannot be the name of a space.
    """

    def __init__(
        self,
        memory: Memory,
        hosts: Iterable[str] = (),
        *,
        space: str | None = None,
        share: str | None = None,
        history: bool = True,
        _may_use_worker: bool = False,
    ) -> None:
        self._memory = memory
        self._named = list(map(host_named, dict.fromkeys([hosts] if isinstance(hosts, str) else hosts)))
        self._space = None if space is None else checked_space(space)
        self._share = None if share is None else share_text(parse_share(share))
        self._wants_history = history
        self._may_use_worker = _may_use_worker
        self._command = command_for(memory, self._space)

    def plan(self) -> SetupReport:
        """Work out what `run` would do. Nothing is written.

        Returns:
            The hosts with their changes, and the history that would be imported.
        """
        return self._connect(writes=False)

    def run(self, *, embed: bool = True, progress: Callable[[Progress], object] = lambda _: None) -> SetupReport:
        """Connect the hosts, import their history from the newest back, and search it. Running it again is safe.

        A host that cannot be connected is reported, and stops no other.

        Args:
            embed: Compute vectors now. If False, they are left to `quoth index` and the hooks.
            progress: Called with a `Progress` as the import goes on.

        Returns:
            What was done, with a search that finds the owner's own words.
        """
        report = self._connect(writes=True)
        try:
            if report.history:
                report = replace(report, imported=self._import(report.history, embed, progress))
            query, hits = self._first_search()
        except (QuothError, OSError) as error:
            return replace(report, problems=(foreseen_reason(error) or str(error),))
        return replace(report, query=query, hits=hits)

    @cached_property
    def _places(self) -> list[TranscriptFolder]:
        sources = {host.source for host in self._named}
        found = self._memory.imports.discover() if self._wants_history else []
        return [place for place in found if not self._named or place.source in sources]

    def _connect(self, writes: bool) -> SetupReport:
        hosts = self._named or [host for host in all_hosts() if self._is_here(host)]
        done = tuple(self._connect_host(host, writes) for host in hosts)
        # The sessions of a host that has its own memory do not belong in this one.
        foreign = {host.source for host, each in zip(hosts, done, strict=True) if each.skipped and not each.failed}
        return SetupReport(hosts=done, history=tuple(place for place in self._places if place.source not in foreign))

    def _is_here(self, host: Host) -> bool:
        has_history = any(place.source == host.source for place in self._places)
        return has_history or host.folder.is_dir() or host.servers_file.exists()

    def _connect_host(self, host: Host, writes: bool) -> HostSetup:
        setup, command = HostSetup(host=host.name, title=host.title), self._command
        try:
            wired = next(iter(HostSettings(host).commands()), None)
            if wired and not self._named and wired.home.is_dir() and not wired.has_memory_of(command):
                reason = f"It uses another home or space. `quoth setup {host.name}` gives it this one."
                return replace(setup, skipped=reason)
            share = self._share or chosen_share(host, command)
            plan = connecting(host, command, share)
            kinds = self._memory.shared_kinds(self._space, share if takes_options(host) else None)
            if writes:
                plan.apply()
        except (QuothError, OSError) as error:
            return replace(setup, skipped=foreseen_reason(error) or str(error), failed=True)
        return replace(
            setup,
            files=tuple(change.path for change in plan.changes),
            diff="\n\n".join(change.diff() for change in plan.changes if change.kind in ("settings", "file")),
            share=share_text(kinds),
            notes=tuple(plan.notes),
            next_step=host.next_step,
        )

    def _import(
        self, history: Iterable[TranscriptFolder], embed: bool, progress: Callable[[Progress], object]
    ) -> ImportSummary:
        imports = self._memory.imports
        request = ImportRequest(
            paths=tuple(place.path for place in history),
            settings=self._memory.settings,
            space=self._space,
            is_bulk=True,
            newest_first=True,
            may_use_worker=self._may_use_worker,
        )
        with imports.start(request) as (job, answers):
            for step in job.plan():
                progress(step)
            answers.settle({}, (), unlinked=True)
            for step in chain(job.run(), imports.catch_up(job, embed)):
                progress(step)
            return job.summary()

    def _first_search(self) -> tuple[str | None, Hits | None]:
        """Words of a recent request that find that request again, or else the first that find anything."""
        # An agent may be the one who runs this.
        memory = self._memory.showing(self._memory.shared_kinds(self._space, self._share))
        found: tuple[str | None, Hits | None] = None, None
        for session in memory.sessions.list(space=self._space, limit=_SESSIONS_TRIED):
            goal = session.work.goal if session.work else None
            query = _topic_words(goal.text) if goal else ""
            if goal and query and (hits := memory.search(query, space=self._space, limit=_HITS_SHOWN)):
                if " " in query and any(hit.ref == goal.ref for hit in hits):
                    return query, hits
                found = found if found[0] else (query, hits)
        return found


def _topic_words(text: str) -> str:
    return " ".join(sorted(WordCounts([text]).keywords()[:_QUERY_WORDS], key=text.lower().find))
