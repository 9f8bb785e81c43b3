"""What a memory holds, as lines that can be acknowledged, counted and compared."""

import re
from collections import Counter
from typing import NamedTuple

MESSAGE = "message: "
_WORDS = "ferry harbour kiln glaze invoice garden violin tunnel recipe ladder meadow ticket lantern orchard".split()  # noqa: SIM905
_TOKEN = re.compile(r"\b[a-z]+\d+x\b")


class Fault(NamedTuple):
    # lost, doubled, check or error
    kind: str
    detail: str


def sentence(random, name, number):
    """Each has a word of its own, by which it is known wherever it turns up."""
    return f"{name}{number}x {' '.join(random.choices(_WORDS, k=random.randint(4, 12)))}"


def said(text):
    return MESSAGE + text


def messages(memory):
    return [said(record["text"]) for record in memory.export()]


def found(memory, space, texts):
    hits = (hit for text in texts for hit in memory.search(f'"{text.split()[0]}"', space=space))
    return [f"found: {hit.text}" for hit in hits if hit.text in texts]


def decisions(memory):
    """The queue comes first, since using it finishes an acceptance that was killed."""
    queue, vault = memory.review(), memory.vault()
    proposals = [each for status in ("pending", "accepted", "stale") for each in queue.list(status)]
    notes = sorted(vault.folder.glob("*.md"))
    return [
        *sorted(f"proposed: {each.summary}" for each in proposals),
        *sorted(f"{each.status}: {each.summary}" for each in proposals if each.status != "pending"),
        *(f"task: {task.text}" for task in memory.tasks().list()),
        *(f"preference: {each.value}" for each in memory.agent().profile.read().preferences),
        *(f"note: {note.stem}" for note in notes),
        *(f"in {note.stem}: {word}" for note in notes for word in sorted(_words_of(note))),
        *sorted(f"commit: {change.what}" for change in vault.history(limit=100) if change.by_quoth),
    ]


def _words_of(note):
    """Of its body, with how often each is there."""
    counts = Counter(_TOKEN.findall(note.read_text("utf-8").rpartition("\n---\n")[2]))
    return [word if count == 1 else f"{word}, {count} times" for word, count in counts.items()]


def compare(held, owed):
    counts = Counter(held)
    lost = [Fault("lost", fact) for fact in dict.fromkeys(owed) if fact not in counts]
    return lost + [Fault("doubled", fact) for fact, count in counts.items() if count > 1]


def checked(memory):
    return [Fault("check", f"{each.part}, {each.kind}: {each.detail}") for each in memory.check().differences]
