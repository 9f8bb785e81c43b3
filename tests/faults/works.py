"""The work that gets killed. Each kind prepares a home, does its work there, and lists what the home holds."""

import json
import subprocess
from contextlib import nullcontext, redirect_stdout
from datetime import UTC, datetime, timedelta
from random import Random

from support import curator_notes, model_server
from support.hosts import HOSTS, Live

from faults import facts
from faults.facts import said, sentence
from quoth.core.notes import FileChange
from quoth.core.review import ProposedChange, ProposedDecision, ProposedPreference, ProposedTask, Quote
from quoth.core.settings import Settings
from quoth.hooks import runner
from quoth.hooks.failures import recent_failures
from quoth.ingest import export_writer, import_job

_START = datetime(2025, 3, 13, 9, tzinfo=UTC)


def write_native(path, texts, chats=2):
    """With ids. The conversations come one after the other."""
    lines = (
        {"conversation": f"{path.stem}-{n * chats // len(texts)}", "id": str(n), "role": "user", "text": text}
        | {"time": (_START + timedelta(minutes=25 * n)).isoformat()}
        for n, text in enumerate(texts)
    )
    path.write_text("".join(json.dumps(line) + "\n" for line in lines), "utf-8")
    return path


def write_whatsapp(path, texts):
    """Without ids, so matched by sequence."""
    times = (_START + timedelta(minutes=25 * n) for n in range(len(texts)))
    lines = (f"{time:%d/%m/%Y, %H:%M} - {('Ana', 'Ben')[n % 2]}: {texts[n]}\n" for n, time in enumerate(times))
    path.write_text("".join(lines), "utf-8")
    return path


class Work:
    # Whether merely opening the home carries on with it.
    is_resumed_by_opening = False
    # What `surroundings` gave.
    running = None

    def __init__(self, folder, seed):
        self.folder = folder
        self.home = folder / "home"
        self.random = Random(seed)

    def sentences(self, name, count):
        return [sentence(self.random, name, number) for number in range(count)]

    def surroundings(self, patch):
        """What has to be set or running for as long as the work is tried."""
        return nullcontext()

    def prepare(self, memory):
        """What is there before."""

    def do(self, memory, acknowledge, acknowledged):
        """All of the work, or after a kill, what a user would run again."""
        raise NotImplementedError

    def facts(self, memory):
        return facts.messages(memory)

    def faults(self, memory):
        """Any that facts cannot show."""
        return []


class Importing(Work):
    """Into a new home: a file with ids, a chat without, and a longer export of that chat."""

    def surroundings(self, patch):
        for module in (import_job, export_writer):  # Many commits from small files.
            patch.setattr(module, "BATCH_TURNS", 25)
        return nullcontext()

    def prepare(self, memory):
        native, chat = self.sentences("native", 90), self.sentences("chat", 110)
        self.files = {write_native(self.folder / "native.jsonl", native): native}
        for length in (60, 110):
            (self.folder / str(length)).mkdir()
            path = write_whatsapp(self.folder / str(length) / "WhatsApp Chat with Ana.txt", chat[:length])
            self.files[path] = chat[:length]

    def do(self, memory, acknowledge, acknowledged):
        for path, texts in self.files.items():

            def progress(step, texts=texts):
                if step.phase == "storing":
                    acknowledge(*map(said, texts[: step.messages]))

            assert not memory.imports.run(path, unlinked=True, progress=progress).problems
            acknowledge(*map(said, texts))


class IndexingWords(Work):
    """One space has an index that lags, and one has none."""

    size = 150

    def prepare(self, memory):
        self.texts = {space: self.sentences(space, self.size) for space in ("old", "new")}
        turns = [(space, text) for space, texts in self.texts.items() for text in texts]
        for number, (space, text) in enumerate(turns):
            memory.agent(space).record(f"chat-{number % 3}", text)
            if number == self.size // 2:
                memory.indexes.update()

    def do(self, memory, acknowledge, acknowledged):
        memory.indexes.update()
        acknowledge(*(f"indexed: {space}" for space in self.texts))

    def facts(self, memory):
        indexes = {each.space: each.index for each in memory.indexes.status()}
        whole = [name for name, index in indexes.items() if {index.words, index.vectors} <= {index.changes, None}]
        hits = [fact for space, texts in self.texts.items() for fact in facts.found(memory, space, texts[::-20])]
        return [*facts.messages(memory), *hits, *(f"indexed: {space}" for space in whole)]


class IndexingVectors(IndexingWords):
    """With the real model. The words are indexed already."""

    size = 8

    def surroundings(self, patch):
        patch.setenv("QUOTH_EMBEDDER", Settings().embedder)
        return nullcontext()

    def prepare(self, memory):
        super().prepare(memory)
        memory.indexes.update(embed=False)


class Recording(Work):
    """A bot, in a new home. It sends again each turn that was not acknowledged."""

    def prepare(self, memory):
        self.turns = list(zip(self.sentences("turn", 8), self.sentences("answer", 8), strict=True))

    def do(self, memory, acknowledge, acknowledged):
        bot = memory.agent()
        for number, (text, answer) in enumerate(self.turns):
            member = f"member-{number}"
            if said(text) not in acknowledged:
                bot.record(f"group-{number % 2}", text, id=number, author_id=member, author_name="Ana", answer=answer)
                acknowledge(said(text), said(answer))
            if f"{member}: {text}" not in acknowledged:
                bot.members.write_note(member, text)
                acknowledge(f"{member}: {text}")

    def facts(self, memory):
        notes = {f"member-{n}": memory.agent().members.note(f"member-{n}") for n in range(len(self.turns))}
        return facts.messages(memory) + [f"{member}: {note}" for member, note in notes.items() if note]


class Capturing(Work):
    """The hook, on each host's growing transcript."""

    def surroundings(self, patch):
        for limit in ("LIMIT_SECONDS", "END_LIMIT_SECONDS"):  # A busy machine is no fault.
            patch.setattr(runner, limit, 200)
        return nullcontext()

    def prepare(self, memory):
        self.runs = []
        for number, host in enumerate(HOSTS):
            live = Live(host, self.folder, session=f"0000000{number}-0000-4000-8000-000000000000")
            for moment in ("stop", "end"):
                texts = self.sentences(f"{host[:3]}{moment}", 2)
                live.say(*texts)
                self.runs.append((live.path, live.path.read_bytes(), live.event(moment), texts))

    def do(self, memory, acknowledge, acknowledged):
        for path, transcript, event, texts in self.runs:
            if said(texts[0]) not in acknowledged:
                path.write_bytes(transcript)
                (self.folder / "event").write_text(event, "utf-8")
                with (self.folder / "event").open("rb") as given, redirect_stdout(None):
                    runner.HookRun(["--home", str(self.home)]).run(given.fileno())
                acknowledge(*map(said, texts))

    def facts(self, memory):
        handoffs = memory.agent().handoffs.list()
        return facts.messages(memory) + sorted(f"hand-off: {each.ending[0].text}" for each in handoffs)

    def faults(self, memory):
        return [facts.Fault("error", failure.reason) for failure in recent_failures(self.home)]


def propose(memory, text, kind, /, **fields):
    (ref,) = memory.agent().record("plans", text).refs
    (proposal,) = memory.review().submit([kind(quote=Quote(ref, text), **fields)], by="rules").queued
    return proposal


class Accepting(Work):
    """A decision, which starts the vault's history; a task; a preference; and a merge of notes."""

    def prepare(self, memory):
        decision, task, taste, first, second = self.sentences("plan", 5)
        vault = memory.vault()
        curator_notes.write(vault.folder, "First", f"{first}\n")
        curator_notes.write(vault.folder, "Second", f"{second}\n")
        files = (
            FileChange("Both.md", None, f"{first}\n{second}\n".encode()),
            FileChange("First.md", vault.read("First").version, b"See [[Both]].\n"),
            FileChange("Second.md", vault.read("Second").version, None),
        )
        merge = ProposedChange(files=files, operation="merge", what="Merge", rationale="They overlap.", confidence=0.6)
        self.proposals = [
            propose(memory, decision, ProposedDecision, text=decision, title="Firing"),
            propose(memory, task, ProposedTask, text=task),
            propose(memory, taste, ProposedPreference, key="taste", value=taste, category="communication"),
            *memory.review().submit([merge], by="rules").queued,
        ]

    def do(self, memory, acknowledge, acknowledged):
        for proposal in self.proposals:
            if memory.review().get(proposal.ref).status != "accepted":
                memory.review().accept(proposal.ref)
            acknowledge(f"accepted: {proposal.summary}")

    def facts(self, memory):
        return facts.messages(memory) + facts.decisions(memory)


class Curating(Accepting):
    """Rules queue a merge, and a stand-in for a model files a conversation into notes that are applied at once."""

    def surroundings(self, patch):
        patch.setenv("QUOTH_CURATOR_THRESHOLD", "0.5")
        return model_server.serving(patch)

    def prepare(self, memory):
        folder = memory.vault().folder
        for title, text in zip(("Backups", "Postgres backups"), self.sentences("twin", 2), strict=True):
            curator_notes.write(folder, title, f"{curator_notes.BACKUPS}\n{text.split()[0]}\n")
        texts = self.sentences("lesson", 2)
        for text in texts:
            memory.agent().record("trip", text)
        notes = [
            curator_notes.new_note(f"Lesson {n}", text=text, summary=text, cites=["turn"])
            for n, text in enumerate(texts)
        ]
        filing, nothing = curator_notes.plan(*notes), curator_notes.plan(curator_notes.operation("no_change"))
        self.running.answer = lambda asked: filing if asked.turns else nothing

    def do(self, memory, acknowledge, acknowledged):
        for conversation in (None, "trip"):
            for step in memory.curator().curate(conversation).steps:
                if step.proposal:
                    state = "accepted" if step.outcome == "applied" else "proposed"
                    acknowledge(f"{state}: {memory.review().get(step.proposal).summary}")
        # A change that was queued but not yet applied when the kill came waits for the owner.
        for proposal in memory.review().list():
            if proposal.details["operation"] == "create":
                memory.review().accept(proposal.ref)


class Forgetting(Work):
    """A text that is in messages, the index, a task, a member note, and the vault with its history."""

    is_resumed_by_opening = True
    secret = "zanzibarquux"

    def prepare(self, memory):
        bot, self.kept = memory.agent(), self.sentences("kept", 20)
        for number, text in enumerate(self.kept):
            bot.record("group", text, author_id="ana", author_name="Ana")
            if number % 7 == 0:
                bot.record("group", f"{self.secret} {number}", author_id="ben", author_name="Ben")
        bot.members.write_note("ben", f"Speaks of {self.secret}.")
        propose(memory, f"I will see to {self.secret}", ProposedTask, text=f"See to {self.secret}")
        memory.vault().create("Kept", self.kept[0], summary="What stays.", type="Entity", tags=["domain/travel"])
        memory.vault().append("Kept", f"And {self.secret} too.", why="More.")
        memory.indexes.update()

    def do(self, memory, acknowledge, acknowledged):
        forgetting = memory.forgetting()
        if not (plan := forgetting.plan(matching=self.secret)).is_empty:
            assert not forgetting.carry_out(plan).left
        acknowledge("forgotten")

    def facts(self, memory):
        held = facts.messages(memory)
        is_gone = not any(self.secret in fact for fact in held)
        return held + facts.found(memory, None, self.kept[::7]) + facts.decisions(memory) + ["forgotten"] * is_gone

    def faults(self, memory):
        """Once the home has been opened, the forget is either not begun or whole."""
        if memory.forgetting().is_unfinished:
            return [facts.Fault("error", "the next start did not finish the forget")]
        if (count := sum(self.secret in fact for fact in facts.messages(memory))) == 4:
            return []
        secret = self.secret.encode()
        left = [str(file) for file in self.home.rglob("*") if file.is_file() and secret in file.read_bytes()]
        left += ["the vault's history"] * (
            secret in git(memory.vault().folder, "cat-file", "--batch-all-objects", "--batch")
        )
        left += [f"{count} messages"] * bool(count)
        return [facts.Fault("error", f"a forgotten text is left in {place}") for place in left]


def git(folder, *arguments):
    return subprocess.run(["git", *arguments], cwd=folder, capture_output=True, check=True).stdout


WORKS = {
    "import": Importing,
    "indexing words": IndexingWords,
    "indexing vectors": IndexingVectors,
    "recording": Recording,
    "hook capture": Capturing,
    "accepting": Accepting,
    "curating": Curating,
    "forgetting": Forgetting,
}
