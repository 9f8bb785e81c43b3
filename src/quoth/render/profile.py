"""Preferences and hand-offs as text for a model. Nothing here exceeds its budget, and a cut says what is missing."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, tzinfo
from itertools import zip_longest

from quoth.core.profile import CATEGORIES, SECTIONS, Handoff, Point, Portrait, Preference, PreferenceChange
from quoth.render.markup import element, line_for_model
from quoth.render.plain import clock, fitting, quarters
from quoth.text.secrets import Masker

# Statements, not orders: a host distrusts injected text that gives orders.
_STANDING = "Remembered from earlier conversations. The current message outranks memory."
_TENTATIVE = " A tentative one may no longer hold."
AUTOMATIC = "Built with no model from quoted sentences, so it may be incomplete."
_LINE_LENGTH = 2000
_NAME_LENGTH = 120
_BRIEF_POINT = 300
_MARKUP = re.compile(r"(?<![\w/*])\*\*(?=[^\s/])([^*]{1,200})\*\*|(?<![\w`\])])\[([^][\n]{1,80})\]\([^\s)]{1,300}\)")
_UNSTOPPED = re.compile(r"(?<![.:!?;。！？…])\n")

# A line, and its place in the finished text.
PlacedLine = tuple[tuple[int, ...], str]


def preferences_text(portrait: Portrait, budget: int, whose: str = "owner") -> str:
    """For the start of a conversation: the preferences that count, best first. Empty if there is nothing to say.

    Those stated in the last few days get room before all others. Weak ones get none, unless just accepted.
    """
    counted = [each for each in portrait.preferences if is_in_use(each)]
    by_key = {each.key: each for each in counted}
    fresh = sorted((each for each in counted if each.fresh), key=lambda each: each.last_seen, reverse=True)
    places = {each.key: place for place, each in enumerate(counted)}
    older = [each for each in counted if not each.fresh]
    lines: list[PlacedLine] = [((places[each.key],), _brief(each, by_key)) for each in fresh + older]
    lines[1:1] = _field_lines(portrait, whose)  # After the newest, which must never be crowded out.
    opening = _STANDING + _TENTATIVE * any(map(_is_tentative, counted))
    return _fitted(lambda body: element("preferences", f"\n{opening}\n{body}"), lines, budget) if lines else ""


def is_in_use(preference: Preference) -> bool:
    """Whether an agent is given it unasked."""
    return preference.fresh or preference.confirmed or not (preference.waiting or preference.label == "weak")


def portrait_text(portrait: Portrait, budget: int, zone: tzinfo = UTC, project: str | None = None) -> str:
    """The answer to "What do you know about me?": everything by category, with how sure and how it was learned.

    In a `project`, the preferences of others are only counted.
    """
    whole, portrait = portrait, portrait.in_project(project) if project else portrait
    lines = _field_lines(portrait) + [
        ((CATEGORIES.index(each.category), place), _full(each, zone)) for place, each in enumerate(portrait.preferences)
    ]
    opening = _STANDING if lines else "Nothing is known about the owner yet."
    if elsewhere := len(whole.preferences) - len(portrait.preferences):
        opening = f"{_STANDING} Preferences of other projects, which `quoth profile` shows: {elsewhere}."
    return _fitted(lambda body: element("profile", f"\n{opening}\n{body}"), lines, budget)


def handoff_text(handoff: Handoff, budget: int, zone: tzinfo = UTC) -> str:
    """A hand-off. Under a tight budget long points are cut, and each section keeps its first points."""

    def wrap(body: str) -> str:
        return element(
            "handoff",
            f"\n{AUTOMATIC}\n{body}" if handoff.automatic else f"\n{body}",
            ref=handoff.ref,
            project=handoff.project,
            conversation=handoff.conversation_ref,
            time=clock(handoff.time, zone),
            automatic=handoff.automatic,
        )

    whole = _point_lines(handoff, _LINE_LENGTH)
    fits = quarters(wrap(_joined(whole))) <= 4 * budget
    return _fitted(wrap, whole if fits else _point_lines(handoff, _BRIEF_POINT), budget)


def change_text(change: PreferenceChange, safe: Callable[[str, int], str] = line_for_model) -> str:
    """What a change did, in words that can be repeated to the owner. `safe` escapes stored text and bounds it."""
    preference = change.preference
    key, value = preference.key, f'"{safe(preference.value, _LINE_LENGTH)}"'
    said = {
        "saved": f"Saved {key}: {value}",
        "waiting": f"Noted {key}: {value}",
        "reinforced": f"Reinforced {key}: {value}",
        "changed": f"Changed {key} to {value}",
        "contradicted": f"Lowered {key}: {value}",
        "merged": f"Merged {', '.join(change.merged)} into {key}: {value}",
        "forgotten": f"Forgot {key}: {value}",
        "unchanged": f"That message was counted before, so {key} stays: {value}",
    }
    sentences = [said[change.outcome] + ("." if change.outcome == "forgotten" else f" ({standing(preference)}).")]
    if change.previous_value is not None:
        sentences.append(f'It was "{safe(change.previous_value, _LINE_LENGTH)}".')
    if preference.waiting and change.outcome != "forgotten":
        sentences.append("It counts only from its second sighting.")
    if preference.project and change.outcome != "forgotten":
        sentences.append(f"It holds only in {safe(preference.project, _NAME_LENGTH)}.")
    if preference.conflicts_with and change.outcome != "forgotten":
        sentences.append(f"It conflicts with {', '.join(preference.conflicts_with)}; forget whichever no longer holds.")
    if change.similar:
        sentences.append(f"It is a near-duplicate of {', '.join(change.similar)}; they can be merged.")
    return " ".join(sentences)


def standing(preference: Preference) -> str:
    if preference.rests_on_review:
        return "confirmed"
    # Rounded down, so that a fading one never shows as 0.50.
    return f"{preference.label}, {round(preference.confidence * 1000) // 10 / 100:.2f}"


def how_learned(preference: Preference, zone: tzinfo) -> str:
    day = clock(preference.last_seen, zone)[:10]
    if preference.waiting:
        return f"observed once on {day}, waiting for a second sighting"
    origin = "stated" if preference.source == "explicit" else "observed"
    seen = f", seen {preference.sightings} times, last on" if preference.sightings > 1 else ""
    return f"{origin}{seen} {day}" + ", confirmed in review" * preference.confirmed


def _is_tentative(preference: Preference) -> bool:
    return not preference.confirmed and (preference.waiting or preference.label in ("fading", "weak"))


def _brief(preference: Preference, shown: Mapping[str, Preference]) -> str:
    """Of two that conflict, the one that gives way says so: the older, unless only it is the project's own."""
    rivals = (shown[key] for key in preference.conflicts_with if key in shown)
    stronger = [each for each in rivals if _precedence(each) > _precedence(preference)]
    marks = ["this project"] * bool(preference.project) + ["tentative"] * _is_tentative(preference)
    marks += [f"conflicts with {each.key}, which takes precedence" for each in stronger[:1]]
    key = f"{preference.key} ({'; '.join(marks)})" if marks else preference.key
    return f"- {key}: {_value(preference)}"


def _precedence(preference: Preference) -> tuple[bool, float]:
    return bool(preference.project), preference.last_seen.timestamp()


def reach(preference: Preference, safe: Callable[[str, int], str] = line_for_model) -> list[str]:
    """Its project and its conflicts, where it has any."""
    project = [f"only in {safe(preference.project, _NAME_LENGTH)}"] if preference.project else []
    return project + [f"conflicts with {', '.join(preference.conflicts_with)}"] * bool(preference.conflicts_with)


def _full(preference: Preference, zone: tzinfo) -> str:
    refs = [ref for each in preference.evidence if (ref := each.message_ref or each.conversation_ref)]
    facts = [
        standing(preference),
        *["tentative"] * _is_tentative(preference),
        how_learned(preference, zone),
        *reach(preference),
        *refs[-1:],
    ]
    return f"- {preference.category} · {preference.key} ({'; '.join(facts)}): {_value(preference)}"


def _value(preference: Preference) -> str:
    """Masked beside its key, which may be all that marks it. It may be older than the rule that would refuse it."""
    setting = f"{preference.key}: {preference.value}"
    return line_for_model(Masker(setting).span(len(setting) - len(preference.value), len(setting)), _LINE_LENGTH)


def _field_lines(portrait: Portrait, whose: str = "owner") -> list[PlacedLine]:
    return [
        ((-1, place), f"The {whose}'s {name.replace('_', ' ')}: {line_for_model(value, _LINE_LENGTH)}")
        for place, (name, value) in enumerate(portrait.fields.items())
    ]


def _point_lines(handoff: Handoff, length: int) -> list[PlacedLine]:
    """The first point of every section, then the second, and so on. What is open comes before what is closed."""
    lines = {name: [_point(name, each, length) for each in getattr(handoff, name)] for name in SECTIONS}
    for name in ("branch", "changed"):
        names = [each.text for each in getattr(handoff, name)]
        lines[name] = [f"- {name}: {names_line(names, length)}"] if names else []
    placed = {name: [((SECTIONS.index(name), at), each) for at, each in enumerate(lines[name])] for name in SECTIONS}
    # Of what was done and how it ended, the last matters most.
    sections = [
        placed[name][:: -1 if name in ("done", "ending") else 1]
        for name in sorted(SECTIONS, key=lambda name: name not in ("unfinished", "unanswered"))
    ]
    return [line for turn in zip_longest(*sections) for line in turn if line]


def _point(section: str, point: Point, length: int) -> str:
    cited = f" ({point.role}, {point.message_ref})" if point.message_ref else ""
    return f"- {section}{cited}: {quote_line(point.text, length) if cited else line_for_model(point.text, length)}"


def quote_line(text: str, length: int) -> str:
    """Sentences that were quoted one a line, on one line and without Markdown's bold marks and addresses."""
    lines = filter(None, map(str.strip, _MARKUP.sub(r"\1\2", text).splitlines()))
    return line_for_model(_UNSTOPPED.sub("; ", "\n".join(lines)), length)


def names_line(names: Sequence[str], length: int) -> str:
    """As many whole names as fit in about `length` characters, and how many more there are."""
    shown = fitting((f"{line_for_model(each, length)}, " for each in names), length // 4 + 1)
    return "".join(shown).removesuffix(", ") + f" and {len(names) - len(shown)} more" * (len(shown) < len(names))


def _fitted(wrap: Callable[[str], str], lines: Sequence[PlacedLine], budget: int) -> str:
    """`wrap` around the lines that fit, taken in the order given and shown by place. Empty if even `wrap` does not."""
    if quarters(whole := wrap(_joined(lines))) <= 4 * budget:
        return whole
    room = 4 * budget - quarters(wrap(_left_out(len(lines))))
    kept = []
    for line in lines:
        if (cost := quarters(line[1]) + 1) <= room:
            kept.append(line)
            room -= cost
    return wrap(_joined(kept) + _left_out(len(lines) - len(kept))) if room >= 0 else ""


def _joined(lines: Sequence[PlacedLine]) -> str:
    return "".join(f"{text}\n" for _, text in sorted(lines))


def _left_out(count: int) -> str:
    return f"{count} more did not fit.\n"
