import pytest
from support.records import dump

from quoth.core.notes import FileChange
from quoth.core.review import (
    Entity,
    ProposedChange,
    ProposedDecision,
    ProposedMention,
    ProposedPreference,
    ProposedRelationship,
    ProposedTask,
    Quote,
)


class Desk:
    """Says things, and makes proposals about them."""

    def __init__(self, memory):
        self.memory = memory
        self.queue = memory.review()
        self.vault = memory.vault()

    def say(self, text, *, author=None, chat="chat", space=None, **options):
        who = {"author_id": author.lower(), "author_name": author} if author else {}
        self.memory.agent(space).record(chat, text, **who, **options)
        records = self.memory.export(space=space or "default")
        return Quote([each["ref"] for each in records if each["text"] == text][-1], text)

    def submit(self, *proposals):
        return self.queue.submit(proposals, by="rules")

    def queued(self, proposed):
        (proposal,) = self.submit(proposed).queued
        return proposal.ref

    def task(self, text="I will book the ferry by Friday", **options):
        return ProposedTask(quote=self.say(text, **options), text="Book the ferry", due="by Friday")

    def preference(self, value="I prefer short answers", key="length", **options):
        return ProposedPreference(quote=self.say(value, **options), key=key, value=value, category="communication")

    def decision(self, text="We decided to fire at cone six", **options):
        return ProposedDecision(quote=self.say(text, **options), text=text, title="Firing")

    def mention(self):
        return ProposedMention(quote=self.say("I met Ana today", title="Diary"), entity=Entity("Ana"))

    def relationship(self):
        quote, firm = self.say("Ana works at Acme"), Entity("Acme", "organisation")
        return ProposedRelationship(quote=quote, subject=Entity("Ana"), relation="works at", object=firm)

    def change(self, *files, **options):
        plain = {"operation": "update", "what": "Tidy the notes", "rationale": "They overlap.", "confidence": 0.6}
        return ProposedChange(files=files, **plain | options)

    def merge(self):
        """Creates C, edits A and removes B."""
        self.vault.folder.mkdir(parents=True, exist_ok=True)
        for name in "AB":
            (self.vault.folder / f"{name}.md").write_bytes(f"old {name}\n".encode())
        a, b = map(self.vault.read, "AB")
        files = FileChange("C.md", None, b"new C\n"), FileChange("A.md", a.version, b"new A\n")
        return self.change(*files, FileChange("B.md", b.version, None), operation="merge")

    def files(self):
        return {path.stem: path.read_text("utf-8").strip() for path in self.vault.folder.glob("*.md")}

    def holds(self, words):
        """Whether any table has these words."""
        return words in dump(self.memory.home)


@pytest.fixture
def desk(memory):
    return Desk(memory)
