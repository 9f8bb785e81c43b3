"""What the parts of a check report to."""

from collections import Counter
from collections.abc import Callable

from quoth.model.checking import CheckReport, Difference, Part
from quoth.model.records import Progress

# So many differences of one kind are named in each part of a space. The rest are counted.
MOST_NAMED = 20
REPAIR = "Run `quoth check --repair`."
RESTORE = "Restore a backup into an empty home, or `quoth export` what can be read and import it there."


class Findings:
    def __init__(self, progress: Callable[[Progress], object]) -> None:
        self.progress = progress
        self._named: list[Difference] = []
        self._counts: Counter[tuple[str | None, Part, str, str]] = Counter()
        self._notices: list[str] = []

    def add(self, space: str | None, part: Part, kind: str, detail: str, remedy: str = REPAIR) -> None:
        self._counts[space, part, kind, remedy] += 1
        if self._counts[space, part, kind, remedy] <= MOST_NAMED:
            self._named.append(_difference(space, part, kind, remedy, detail))

    def add_unnamed(self, space: str | None, part: Part, kind: str, count: int, remedy: str) -> None:
        """Count more of a kind of which `MOST_NAMED` have been added."""
        self._counts[space, part, kind, remedy] += count

    def notice(self, space: str | None, text: str) -> None:
        self._notices.append(text if space is None else f"{space}: {text}")

    def report(self) -> CheckReport:
        unnamed = (
            _difference(*group, f"{count - MOST_NAMED:,} more of this kind.")
            for group, count in self._counts.items()
            if count > MOST_NAMED
        )
        ordered = sorted(
            [*dict.fromkeys(self._named), *unnamed], key=lambda each: (each.space or "", each.part, each.kind)
        )
        return CheckReport(differences=tuple(ordered), notices=tuple(self._notices))


def _difference(space: str | None, part: Part, kind: str, remedy: str, detail: str) -> Difference:
    return Difference(space=space, part=part, kind=kind, detail=detail, repairable=remedy == REPAIR, remedy=remedy)
