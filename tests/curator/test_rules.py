"""What is proposed without a model."""

import random
import subprocess
import tarfile

import pytest
from support.curator_notes import BACKUPS, REBASE, contents, operation, plan, section, write
from support.sources import PUBLIC, needs_public

from quoth import Memory
from quoth.derived.curator import similarity

KILN, TAXES = section("Kiln firing", "glaze cone bisque clay shelf"), section("Tax returns", "invoice vat refund form")


def outcomes(result):
    return [(step.operation, step.outcome) for step in result.steps]


@pytest.fixture
def twins(folder):
    write(folder, "Postgres backups", BACKUPS + "\nTest a restore monthly.\n", tags="[tool/postgres]")
    write(folder, "Backups", BACKUPS + "\nKeep thirty.\n", tags="[domain/ops]", summary="Nightly dumps.")
    write(folder, "Ops", "See [[Postgres backups]] and [[Backups|dumps]].\n")


def test_an_empty_home_stays_absent(quoth, home):
    assert "Nothing to change." in quoth("curate").out
    assert not home.exists()


def test_a_merge_is_queued_once_and_keeps_all_of_both(twins, folder, curate, memory):
    before = contents(folder)
    assert outcomes(curate()) == [("merge", "queued")]
    assert outcomes(curate()) == [("merge", "known")]
    assert contents(folder) == before
    (proposal,) = memory.review().list()
    memory.review().accept(proposal.ref)
    merged = memory.vault().read("Postgres backups")
    assert merged.body == BACKUPS + "\nTest a restore monthly.\n\nKeep thirty.\n"
    assert (merged.tags, merged.aliases) == (("tool/postgres", "domain/ops"), ("Backups",))
    assert memory.vault().read("Ops").body == "See [[Postgres backups]] and [[Postgres backups|dumps]].\n"
    assert contents(folder)[".quoth-archive/1/Backups.md"] == before["Backups.md"]
    assert outcomes(curate()) == []


def test_no_threshold_applies_it_and_once_undone_it_stays_so(twins, folder, curate, memory):
    before = contents(folder)
    (step,) = curate(threshold=0).steps
    assert (step.outcome, step.reason) == ("queued", "What the rules propose is always queued.")
    memory.vault().undo(memory.review().accept(step.proposal).result)
    assert contents(folder) == before
    memory.vault().add_to_property("Backups", "tags", ["tool/cron"])
    assert outcomes(curate(threshold=0)) == [("merge", "known")]


def test_a_rejected_merge_stays_away_when_a_note_is_renamed(twins, folder, curate, memory):
    memory.review().reject(curate().steps[0].proposal)
    (folder / "Backups.md").rename(folder / "Nightly backups.md")
    assert outcomes(curate()) == [("merge", "known")]


@pytest.mark.parametrize(("rule", "expected"), [("must", [("promote", "queued")]), ("must not", [])])
def test_opposite_rules_of_two_clients_are_not_promoted(folder, curate, rule, expected):
    for client, verb in (("acme", "must"), ("globex", rule)):
        text = f"Invoices {verb} be sent as PDF to the finance mailbox, payable monthly."
        write(folder, f"Invoices at {client}", text, tags=f"[scope/project, client/{client}]")
    assert outcomes(curate()) == expected


def test_a_rejected_merge_stays_away_when_its_notes_change(twins, curate, memory):
    memory.review().reject(curate().steps[0].proposal)
    memory.vault().append("Backups", "Keep thirty of the cold storage archive.")
    assert outcomes(curate(threshold=0)) == [("merge", "known")]


def test_a_dry_run_shows_the_diff_and_changes_nothing(twins, folder, quoth, memory, monkeypatch):
    monkeypatch.setenv("QUOTH_CURATOR_THRESHOLD", "0")
    before = contents(folder)
    shown = quoth("curate", "--dry-run").out
    assert "To queue: merge" in shown
    assert "+Keep thirty." in shown
    assert (contents(folder), memory.review().list()) == (before, [])


def test_a_merge_that_loses_a_value_is_queued(folder, curate):
    write(folder, "Backups", BACKUPS, created="2020-01-01")
    write(folder, "Backups 1", BACKUPS, created="2021-01-01")
    assert curate(threshold=0).steps[0].reason == "It would drop existing text."


FORM = "Ask about budget, timeline, stakeholders, risks and next steps before sending the written offer.\n"


@pytest.mark.parametrize(
    "notes",
    [
        {"2024-03-01": BACKUPS, "2024-03-02": BACKUPS},
        {"Journal/Backups": BACKUPS, "Journal/Backups again": BACKUPS},
        {"Backups March 1, 2024": BACKUPS, "Backups March 8, 2024": BACKUPS},
        {"Templates/Offer": FORM, "Offer Ana": FORM + "Likes tea.", "Offer Ben": FORM + "Likes tea."},
        {"Ana": FORM, "Ben": FORM},
        {"Offer Ana": FORM + "Ana signs.", "Offer Ben": FORM + "Ben signs."},
        {"Offer": FORM + "City: Lisbon", "Offers": FORM + "City: Oslo"},
        {"Anna backups": BACKUPS, "Maria backups": BACKUPS},
        {"Backups": BACKUPS + "Anna holds the key.", "Backup": BACKUPS + "Maria holds the key."},
        {"Backups": BACKUPS + "Keep thirty copies.", "Backup": BACKUPS + "Keep sixty copies."},
        {"Backups": "Do " + BACKUPS, "Backup": "Do not " + BACKUPS},
        {"Backups": BACKUPS + "We encrypt it.", "Backup": BACKUPS + "We don’t encrypt it."},
        {"Backups 14": BACKUPS, "Backups 15": BACKUPS},
        {"Backups": BACKUPS, "New backups": '---\nsupersedes: "[[Backups]]"\n---\n' + BACKUPS},
        {"Backups": "---\ntags: [client/a]\n---\n" + BACKUPS, "Backup": "---\ntags: [client/b]\n---\n" + BACKUPS},
    ],
    ids=lambda notes: "|".join(notes),
)
def test_look_alikes_are_left_apart(folder, curate, notes):
    for name, text in notes.items():
        write(folder, name, text)
    assert curate().steps == ()


def test_a_fact_at_several_clients_is_promoted(folder, curate, memory):
    for client in ("Acme", "Globex", "Initech"):
        write(folder, f"Rebase at {client}", f"{client} rule. {REBASE}", tags=f"[scope/project, client/{client}]")
    write(folder, "Git", "[[Rebase at Acme]] [[Rebase at Globex]]")
    result = curate(threshold=0)
    assert outcomes(result) == [("promote", "queued")]
    memory.review().accept(result.steps[0].proposal)
    git, promoted = memory.vault().notes()
    assert (promoted.title, git.body) == ("Rebase", "[[Rebase]] [[Rebase]]")
    assert set(promoted.tags) == {"scope/global", "client/acme", "client/globex", "client/initech"}


def test_a_long_note_on_two_subjects_is_split_with_its_links(folder, curate, memory):
    write(folder, "Misc/Odds", "Intro, see [[#Tax returns]].\n\n" + KILN + "Hot. ^hot\n\n" + TAXES)
    write(folder, "Index", "[[Odds]] [[Odds#Tax returns|tax]] ![[Odds#^hot]]")
    result = curate(threshold=0)
    assert outcomes(result) == [("split", "queued")]
    assert outcomes(curate(threshold=0)) == [("split", "known")]
    memory.review().accept(result.steps[0].proposal)
    vault = memory.vault()
    assert vault.read("Odds").body == "Intro, see [[Tax returns#Tax returns]].\n\n[[Kiln firing]]\n\n[[Tax returns]]\n"
    assert vault.read("Index").body == "[[Odds]] [[Tax returns#Tax returns|tax]] ![[Kiln firing#^hot]]"
    part = vault.read("Misc/Tax returns.md")
    assert (part.body.strip(), part.properties["derivedFrom"]) == (TAXES.strip(), ["[[Odds]]"])
    assert {each.kind for each in vault.lint().findings if each.path == part.path} == set()


@pytest.mark.parametrize(
    "body",
    [
        KILN + section("Glazing", "glaze cone bisque brush"),
        section("2024-01-01", "glaze cone bisque") + section("2024-01-02", "invoice vat refund"),
        f"````\n{KILN}{TAXES}````\n",
    ],
    ids=["one subject", "a log", "code"],
)
def test_length_alone_splits_nothing(folder, curate, body):
    write(folder, "Odds", body)
    assert curate().steps == ()


def test_few_pairs_are_compared(folder, curate, monkeypatch):
    chance, compared, compare = random.Random(1), [], similarity._compared
    words = ["".join(chance.choices("bcdfgklmnprtaeiou", k=7)) for _ in range(500)]
    for word in words[:300]:
        write(folder, word, " ".join([word, *chance.sample(words, 40)]))
    write(folder, f"{words[0]} copy", (folder / f"{words[0]}.md").read_text())
    monkeypatch.setattr(similarity, "_compared", lambda *pair: compared.append(pair) or compare(*pair))
    assert outcomes(curate()) == [("merge", "queued")]
    assert len(compared) < 300


@needs_public
def test_a_real_vault_needs_nothing_but_a_copy_in_it_is_found(own_folder, curate):
    with tarfile.open(PUBLIC / "obsidian" / "kepano-vault.tar.xz") as archive:
        archive.extractall(own_folder.parent, filter="data")
    own_folder.rmdir()
    (own_folder.parent / "kepano-vault").rename(own_folder)
    assert curate().steps == ()
    longest = max((own_folder / "Clippings").glob("*.md"), key=lambda file: file.stat().st_size)
    longest.with_stem(f"{longest.stem} 1").write_bytes(longest.read_bytes())
    assert outcomes(curate()) == [("merge", "queued")]


def test_in_the_users_repository_only_committed_notes_are_changed_unasked(
    own_folder, curate, home, monkeypatch, server
):
    def git(*words):
        command = ["git", "-c", "user.name=Ana", "-c", "user.email=ana@example.org", *words]
        return subprocess.run(command, cwd=own_folder, check=True, capture_output=True).stdout

    monkeypatch.setenv("QUOTH_VAULT_COMMITS", "true")
    write(own_folder, "Backups", BACKUPS)
    server.answer = plan(operation("update", "Backups", text="Keep thirty."))
    before = contents(own_folder)
    git("init")
    (step,) = curate(threshold=0, dry_run=True).steps
    assert (step.outcome, step.reason) == ("queued", "It would not be committed, so it could not be undone.")
    git("add", ".")
    git("commit", "-m", "Notes")
    assert outcomes(curate(threshold=0)) == [("update", "applied")]
    assert git("status", "--porcelain") == b""
    with Memory(home) as memory:
        memory.vault().undo()
    assert contents(own_folder) == before
