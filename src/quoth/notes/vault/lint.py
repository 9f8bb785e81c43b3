"""Counting what a vault holds, and finding what needs attention."""

from collections import Counter
from collections.abc import Iterator

from quoth.core.notes import TYPES, Link, Lint, LintFinding, Note
from quoth.notes.vault.contract import missing, written_by_quoth
from quoth.notes.vault.links import Resolver, is_note, names_attachment
from quoth.notes.vault.markdown import fold_name
from quoth.notes.vault.reader import VaultReader

MAX_LINES = 200
_COUNTS = (
    "notes",
    "templates",
    "with_frontmatter",
    "broken_frontmatter",
    "links",
    "wikilinks",
    "links_in_frontmatter",
    "links_in_bodies",
    "links_in_templates",
    "embeds",
    "links_to_types",
    "resolved",
    "unresolved",
    "unresolved_attachments",
    "unresolved_notes",
    "unresolved_names",
)


def lint(vault: VaultReader) -> Lint:
    """Check every note. Templates are full of placeholders, so they are counted but have no findings."""
    listing, tally = vault.listing(), _LintCounts()
    resolver = Resolver(listing.paths)
    findings: list[LintFinding] = []
    refs: dict[str, str] = {}
    linked: set[str] = set()
    checked = []
    notes = vault.notes(skipped=lambda path, reason: findings.append(LintFinding(path, "unreadable", reason)))
    for note in notes:
        path = note.path
        targets = [(link, resolver.resolve(link.target, path)) for link in note.links]
        tally.add(note, targets, listing.is_template(path))
        if others := {target for _, target in targets if target and target != path and is_note(target)}:
            linked |= others | {path}
        if not listing.is_template(path):
            checked.append(path)
            findings += [*_faults(note), *_dead_links(path, targets)]
            if (first := refs.setdefault(note.ref, path)) != path:
                findings.append(
                    LintFinding(path, "duplicate_ref", f"{first} has the same ref; remove it from the copy")
                )
    findings += [
        LintFinding(path, "orphan", "no link joins it to another note") for path in checked if path not in linked
    ]
    return Lint(tally.counts, tuple(sorted(findings, key=lambda finding: finding.path)))


def _faults(note: Note) -> Iterator[LintFinding]:
    if note.problem:
        yield LintFinding(note.path, "broken_frontmatter", note.problem)
    if not note.summary:
        yield LintFinding(note.path, "missing_summary", "it has no summary")
    if not note.tags:
        yield LintFinding(note.path, "missing_tags", "it has no tags")
    if written_by_quoth(note) and note.summary and note.tags and (needs := missing(note)):
        yield LintFinding(note.path, "incomplete", f"it needs {'; '.join(needs)}")
    if note.lines > MAX_LINES:
        yield LintFinding(note.path, "too_long", f"it has {note.lines:,} lines; consider splitting it")


def _dead_links(path: str, targets: list[tuple[Link, str | None]]) -> Iterator[LintFinding]:
    for name in dict.fromkeys(link.target for link, target in targets if not target and not _names_type(link)):
        yield LintFinding(path, "missing_attachment" if names_attachment(name) else "dead_link", name)


def _names_type(link: Link) -> bool:
    """`type: "[[Decision]]"` needs no note of that name."""
    return link.property == "type" and link.target in TYPES


class _LintCounts:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._names: set[str] = set()

    @property
    def counts(self) -> dict[str, int]:
        return {name: int(self._counts[name]) for name in _COUNTS} | {"unresolved_names": len(self._names)}

    def add(self, note: Note, targets: list[tuple[Link, str | None]], template: bool) -> None:
        count = self._counts.update
        count(notes=1, templates=template, with_frontmatter=note.frontmatter.count("---") > 0)
        count(broken_frontmatter=bool(note.problem))
        for link, target in targets:
            count(links=1, wikilinks=link.wikilink, embeds=link.embed, links_in_templates=template)
            count(["links_in_bodies" if link.property is None else "links_in_frontmatter"])
            if target:
                count(resolved=1)
            elif _names_type(link):
                count(links_to_types=1)
            elif names_attachment(link.target):
                count(unresolved=1, unresolved_attachments=1)
            else:
                count(unresolved=1, unresolved_notes=1)
                self._names.add(fold_name(link.target))
