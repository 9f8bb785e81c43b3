"""Random chats, forgotten in random ways and exported again: the record is all that was seen and not forgotten.

QUOTH_TEST_SEEDS=5000 tries more of them.
"""

import json
import os
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from tempfile import mkdtemp
from typing import NamedTuple

import pytest
from support.exports import native

from quoth import Memory

# The named ones are rare: a shift that changes, an end like another chat's start, one run around another, few pauses,
# and another zone together with another date order.
SEEDS = sorted({*range(int(os.environ.get("QUOTH_TEST_SEEDS", 16))), 46, 75, 140, 329, 353})
NAMES = ("Ana Ruiz", "Ben Okafor", "Greta Holm")
SHORT = ("ok", "ok", "ok", "yes", "no", "haha", "<Media omitted>")
WORDS = ("ferry", "dinner", "garden", "school", "later", "train", "photo", "coffee", "tonight", "call", "dog", "cat")
PAUSES = (0, 0, 0, 1, 1, 2, 7, 30, 47, 181, 600)
SHIFTS = (0, 0, 60, -60, 330, -420, 780)
# An export overlaps the earlier ones by this much. On less, a chat that is shifted and renamed could be any chat.
OVERLAP = 16

pytestmark = [pytest.mark.sqlite_only, pytest.mark.usefixtures("without_indexing")]


class Said(NamedTuple):
    time: datetime
    who: int
    text: str


def invent(random, is_timed):
    """Its days are all before the 13th, so that its dates can be read in either order."""
    time, chat, short = datetime(2024, 3, 3, 9, 0), [], random.choice([0.2, 0.5, 0.9] if is_timed else [0.2, 0.5])
    for number in range(random.randint(24, 70)):
        time += timedelta(minutes=random.choice(PAUSES))
        text = " ".join(random.choices(WORDS, k=random.randint(2, 7)))
        if random.random() < short:
            text = random.choice(SHORT if is_timed else SHORT[:-1])
        elif random.random() < 0.2:
            text = f"the secretpin is {random.randint(1000, 9999)}"
        chat.append(Said(time, random.randrange(3) if is_timed else number % 2, text))
    return chat


class Trial:
    """A home, and the numbers of the messages that it should hold."""

    def __init__(self, random, folder, is_timed):
        self.random, self.folder, self.is_timed = random, folder, is_timed
        self.chat = invent(random, is_timed)
        self.memory = Memory(folder / "home")
        self.seen, self.forgotten, self.story = set(), set(), []

    @property
    def kept(self):
        return sorted(self.seen - self.forgotten)

    def write(self, said, name):
        random, folder = self.random, Path(mkdtemp(dir=self.folder))
        if not self.is_timed:
            path = folder / f"{name}.txt"
            path.write_text("".join(f"{('User', 'Assistant')[each.who]}: {each.text}\n\n" for each in said))
            return path, {"source": "plain"}
        shift, dates = timedelta(minutes=random.choice(SHIFTS)), random.choice(["%d/%m/%Y", "%m/%d/%Y"])
        names = [name if random.random() < 0.8 else f"{name} Work" for name in NAMES]
        path = folder / f"WhatsApp Chat with {name}.txt"
        path.write_text("".join(f"{time + shift:{dates}, %H:%M} - {names[who]}: {text}\n" for time, who, text in said))
        self.story.append((shift, dates, names))
        return path, {"date_order": random.choice(["dmy", "dmy", "mdy"]), "timezone": "UTC"}

    def export_again(self):
        random, size = self.random, len(self.chat)
        low, high = (min(self.seen), max(self.seen) + 1) if self.seen else (0, size)
        start = random.choice([0, low, random.randint(0, high - OVERLAP)]) if self.is_timed else 0
        end = random.choice([size, high, random.randint(max(start, low) + OVERLAP, size)])
        name = random.choice(["Fam", "Fam", "Fam (1)", "Renamed"])
        self.story.append(("import", start, end, name))
        path, options = self.write(self.chat[start:end], name)
        handles = {handle.ref for handle in self.memory.people.handles()}
        summary = self.memory.imports.run(path, unlinked=True, **options)
        self.seen |= set(range(start, end))
        self.check()
        assert summary.omitted["forgotten records"] == len(self.forgotten & set(range(start, end))), self.story
        # Whoever has nothing left in this export is not asked about, and gets no handle.
        speakers = {NAMES[self.chat[number].who] for number in range(start, end) if number not in self.forgotten}
        names = {handle.name for handle in self.memory.people.handles() if handle.ref not in handles}
        assert {name.removesuffix(" Work") for name in names} <= speakers, self.story

    def import_another_chat(self):
        """Under the same name, between the same people and on the same days."""
        other = [each._replace(time=each.time + timedelta(minutes=3)) for each in invent(self.random, self.is_timed)]
        path, options = self.write(other, "Fam")
        summary = self.memory.imports.run(path, unlinked=True, new=True, dry_run=True, **options)
        self.story.append("another chat")
        assert not summary.omitted, self.story

    def forget(self):
        random, records = self.random, list(self.memory.export())
        if not records:
            return
        one = random.choice(records)
        since = datetime.fromisoformat(one["time"]) if self.is_timed else datetime.now(UTC)
        before = since + timedelta(hours=random.choice([1, 12, 100]))
        refs = {record["ref"] for record in random.sample(records, random.randint(1, len(records)))}
        people = {handle.name: handle.ref for handle in self.memory.people.handles()}
        choices = [
            ({"messages": refs}, lambda record: record["ref"] in refs),
            ({"conversations": [one["conversation_ref"]]}, lambda _: True),
            ({"everything": True}, lambda _: True),
            ({"matching": "secretpin"}, lambda record: "secretpin" in record["text"]),
            ({"matching": "haha"}, lambda record: "haha" in record["text"]),
        ]
        if self.is_timed:
            choices += [
                ({"people": [people[one["author"]]]}, lambda record: record["author"] == one["author"]),
                (
                    {"since": since, "before": before},
                    lambda each: since <= datetime.fromisoformat(each["time"]) < before,
                ),
            ] * 2
        selection, is_chosen = random.choice(choices)
        chosen = {number for number, record in zip(self.kept, records, strict=True) if is_chosen(record)}
        self.story.append((*selection, sorted(chosen)))
        self.forgotten |= chosen
        forgetting = self.memory.forgetting()
        forgetting.carry_out(forgetting.plan(**selection))
        self.check()

    def move_to_a_new_home(self):
        self.story.append("move")
        folder = Path(mkdtemp(dir=self.folder))
        if self.kept and self.random.random() < 0.5:
            export = native(folder / "all.jsonl", *json.loads(json.dumps(list(self.memory.export()))))
        else:
            self.memory.copies.export(export := folder / "export")
        self.memory.close()
        self.memory = Memory(folder / "home")
        self.memory.imports.run(export, unlinked=True)
        self.check()

    def check(self):
        records = list(self.memory.export())
        held = [record["text"] if record["kind"] == "message" else "<Media omitted>" for record in records]
        assert held == [self.chat[number].text for number in self.kept], self.story
        assert len({record["conversation_ref"] for record in records}) <= 1, self.story
        if self.is_timed:
            assert [each["author"].removesuffix(" Work") for each in records] == [
                NAMES[self.chat[n].who] for n in self.kept
            ]


@pytest.mark.parametrize("seed", SEEDS)
def test_the_record_is_what_was_seen_and_not_forgotten(tmp_path, seed):
    random = Random(seed)
    trial = Trial(random, tmp_path, is_timed=seed % 4 != 3)
    try:
        trial.export_again()
        for _ in range(3):
            for _ in range(random.choice([1, 1, 2])):
                trial.forget()
            if random.random() < 0.2:
                trial.move_to_a_new_home()
            trial.export_again()
        trial.import_another_chat()
    finally:
        trial.memory.close()
