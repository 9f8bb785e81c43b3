"""The record against itself."""

from pathlib import Path

from quoth.checking.findings import MOST_NAMED, REPAIR, RESTORE, Findings
from quoth.review.quotes import text_version
from quoth.store import DATABASE_FILE, Store
from quoth.store.sqlite_damage import shows_use


def is_readable(store: Store, home: Path, findings: Findings) -> bool:
    """Whether there is a record with sound pages to compare the rest with."""
    if not store.is_shared and shows_use(home) and not (home / DATABASE_FILE).exists():
        remedy = "Put it back, or restore a backup into an empty home. The next write here starts a new record."
        findings.add(None, "record", "missing", f"{store.place} is gone, though the home once held one.", remedy)
        return False
    faults = store.auditing.damage()
    for fault in faults:
        findings.add(None, "record", "damaged", f"{store.place} is damaged: {fault}", RESTORE)
    return not faults


def check_record(store: Store, space: str | None, findings: Findings) -> None:
    only = None if space is None else store.spaces.find(space)
    names = {id: name for name, id in store.spaces.all().items()}
    for invariant, space_id, total, named in store.auditing.breaches(only, MOST_NAMED):
        remedy = REPAIR if invariant.mending else RESTORE
        for name in named:
            findings.add(names.get(space_id), "record", invariant.kind, invariant.wording.format(name), remedy)
        findings.add_unnamed(names.get(space_id), "record", invariant.kind, total - len(named), remedy)
    for space_id, quoted in store.auditing.quotations(only):
        # A message that was edited since makes the proposal stale, which the queue itself tells.
        if quoted.quote not in quoted.text and text_version(quoted.text) == quoted.version:
            detail = f"The proposal {quoted.proposal} quotes words that are not in {quoted.message}."
            findings.add(names.get(space_id), "record", "evidence", detail, RESTORE)
