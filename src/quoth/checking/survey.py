"""One look at a whole home, through a store that cannot write."""

import re
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from quoth.checking.findings import RESTORE, Findings
from quoth.checking.indexes import RecallCheck, check_graph
from quoth.checking.notes import check_notes, readable_vault
from quoth.checking.record import check_record, is_readable
from quoth.feature import Bound
from quoth.model.checking import CheckReport
from quoth.model.errors import NotFound
from quoth.model.names import checked_space, is_space_name
from quoth.model.records import Progress
from quoth.recall import Recall
from quoth.settings import Settings
from quoth.store import Store
from quoth.store.database import OlderFormat, RecordDamaged


def survey(home: Path, settings: Settings, space: str | None, progress: Callable[[Progress], object]) -> CheckReport:
    findings = Findings(progress)
    with closing(Store(home, settings.database_url, read_only=True)) as store:
        try:
            progress(Progress(phase="checking the record", done=0, total=0))
            if is_readable(store, home, findings):
                chosen = spaces(store, settings, home, space)
                check_record(store, space, findings)
                _check_derived(store, settings, home, chosen, findings)
        except OlderFormat as error:
            findings.add(None, "record", "older_format", str(error))
        except RecordDamaged as error:
            findings.add(None, "record", "damaged", error.cause, RESTORE)
    return findings.report()


def spaces(store: Store, settings: Settings, home: Path, only: str | None) -> list[Bound]:
    """A space may have a vault before it has a row."""
    folders = (re.sub(r"\+(.)", lambda mark: mark[1].upper(), each.name) for each in home.glob("spaces/*/"))
    names = {*store.spaces.all(), *filter(is_space_name, folders), settings.space}
    if settings.vault:
        names.add(settings.vault_space or settings.space)
    if only is not None and checked_space(only) not in names:
        raise NotFound(f"There is no space {only!r} to check. `quoth status` lists the spaces.")
    return [Bound(store, settings, home, name) for name in sorted(names) if only in (None, name)]


def _check_derived(store: Store, settings: Settings, home: Path, chosen: list[Bound], findings: Findings) -> None:
    with closing(Recall(store, home / "index", settings)) as recall:
        for bound in chosen:
            RecallCheck(bound, recall, findings).run()
            vault = readable_vault(bound, findings)
            check_graph(bound, vault, findings)
            check_notes(bound, vault, findings)
