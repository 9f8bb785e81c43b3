"""Evidence that two chats, messages or senders are one, and evidence that only looks like it."""

from datetime import datetime, timedelta

import pytest
from support.exports import START, claude_code, lines, native, numbered, whatsapp

INVITATION = [
    (START, "Me", text) for text in ("Party at my place on Saturday", "It is 12 Rose Street", "Bring a drink")
]
LATER = START + timedelta(minutes=30)


def sizes(quoth):
    return sorted(each["messages"] for each in quoth.json("conversations")["conversations"])


@pytest.mark.parametrize("ana_first", [False, True])
def test_the_same_words_sent_to_two_people_do_not_join_their_chats(quoth, tmp_path, ana_first):
    ana = (START - timedelta(days=1) if ana_first else LATER, "Ana", "Sorry")
    quoth("import", whatsapp(tmp_path, sorted([*INVITATION, ana], key=lambda line: line[0]), "Ana"), "--unlinked")
    quoth("import", whatsapp(tmp_path, [*INVITATION, (LATER, "Bob", "Coming!")], "Bob"), "--unlinked")
    assert sizes(quoth) == [4, 4]


def test_where_that_is_all_a_chat_holds_it_asks(quoth, tmp_path):
    quoth("import", whatsapp(tmp_path, INVITATION, "Ana"), "--unlinked")
    bob = whatsapp(tmp_path, [*INVITATION, (LATER, "Bob", "Coming!")], "Bob")
    assert "shares 3 of its messages" in quoth("import", bob, "--unlinked", status=2).err
    quoth("import", bob, "--unlinked", "--new")
    assert quoth.json("import", bob, "--project", "reread")["added"] == 0
    assert sizes(quoth) == [3, 4]


def test_one_greeting_does_not_join_groups_of_strangers(quoth, tmp_path):
    greeting = "Merry Christmas everyone, have a lovely day"
    chats = [[(START, "Ana", "hi"), (LATER, "Ana", greeting)], [(LATER, "Zoe", greeting), (LATER, "Yan", "thanks")]]
    for number, talk in enumerate(chats):
        folder = tmp_path / str(number)
        quoth("import", whatsapp(folder, talk).rename(folder / "_chat.txt"), "--unlinked")
    assert sizes(quoth) == [2, 2]


def test_a_long_shared_opening_does_not_join_untimed_transcripts(quoth, tmp_path):
    for name in ("refund", "cancel"):
        opening = (
            "User: Please summarise the following text in three short points.\nAssistant: Gladly. Paste it here.\n"
        )
        (tmp_path / f"{name}.txt").write_text(f"{opening}User: {name}\n")
        quoth("import", tmp_path / f"{name}.txt")
    assert sizes(quoth) == [3, 3]


def test_one_persons_ok_is_not_anothers(quoth, tmp_path):
    for who in ("Ana", "Ben"):
        quoth("import", whatsapp(tmp_path, [*lines(4), (LATER, who, "ok")]), "--unlinked")
    assert [record["author"] for record in quoth.records() if record["text"] == "ok"] == ["Ana", "Ben"]


def test_the_same_id_from_another_author_is_no_edit(quoth, tmp_path):
    quoth("import", native(tmp_path / "a.jsonl", *numbered([1], author="Ana", text="I will pay")))
    other = native(tmp_path / "b.jsonl", *numbered([2], id="m1", author="Bob", text="I refuse"))
    assert "id of another author" in quoth("import", other).err
    assert quoth.json("import", other, "--project", "reread")["added"] == 0
    assert [(r["author"], r["text"]) for r in quoth.records()] == [("Ana", "I will pay"), ("Bob", "I refuse")]


def test_files_of_one_run_are_chained_whatever_their_names(quoth, tmp_path):
    for number, talk in enumerate([lines(3), lines(3, 6), lines(7, 1)]):
        whatsapp(tmp_path / "in" / str(number), talk)
    dry, real = (quoth.json("import", tmp_path / "in", flag) for flag in ("--dry-run", "--unlinked"))
    assert (dry["added"], dry["known"]) == (real["added"], real["known"]) == (9, 4)
    assert quoth.texts() == [text for _, _, text in lines(9)]


def test_lookalikes_within_one_run_ask_too(quoth, tmp_path):
    for number, talk in enumerate([lines(3), lines(3, 6)]):
        whatsapp(tmp_path / "in" / str(number), talk)
    assert "another file of this import" in quoth("import", tmp_path / "in", "--unlinked", status=2).err
    quoth("import", tmp_path / "in", "--unlinked", "--new")
    bridge = quoth("import", whatsapp(tmp_path, lines(9)), "--unlinked")
    assert "stored apart" in bridge.err
    assert sorted(quoth.texts()) == [text for _, _, text in lines(9)]


@pytest.mark.parametrize("change", ["renamed group", "other zone", "each lost others"])
def test_a_short_or_gappy_overlap_is_still_one_chat(quoth, tmp_path, change):
    talk = lines(9)
    first, second, title = talk[:5], talk[3:], "New" if change == "renamed group" else "Crew"
    if change == "other zone":
        second = [(time + timedelta(hours=5), who, text) for time, who, text in second]
    if change == "each lost others":
        first, second = [talk[n] for n in (0, 1, 2, 4, 6, 7)], [talk[n] for n in (0, 1, 3, 5, 7, 8)]
    quoth("import", whatsapp(tmp_path / "1", first), "--unlinked")
    quoth("import", whatsapp(tmp_path / "2", second, title))
    assert (sizes(quoth), quoth.texts()) == ([9], [text for _, _, text in talk])


def test_an_edit_that_could_be_either_of_two_messages_replaces_neither(quoth, tmp_path):
    for texts in (["meet at 8", "bring cake"], ["bring pie <This message was edited>"]):
        quoth("import", whatsapp(tmp_path, lines(4) + [(LATER, "Ana", text) for text in texts]), "--unlinked")
    assert quoth.texts()[4:] == ["meet at 8", "bring cake", "bring pie"]


def test_a_later_export_names_an_attachment(quoth, tmp_path):
    for body in ("<Media omitted>", "contract.pdf (file attached)", "<Media omitted>"):
        quoth("import", whatsapp(tmp_path, [*lines(3), (LATER, "Ana", body)]), "--unlinked", "--project", body)
    [hit] = quoth.json("search", "contract.pdf")["hits"]
    assert (hit["kind"], hit["meta"]["name"], len(quoth.records())) == ("attachment", "contract.pdf", 4)


def test_a_blocked_sender_does_not_slip_in_under_a_new_name(quoth, tmp_path):
    quoth("import", whatsapp(tmp_path, lines(6)), "--block", "Ben", "--unlinked")
    renamed = whatsapp(tmp_path, lines(9, authors=["Ana", "Ben Work"]))
    assert "may be 'Ben', who is blocked" in quoth("import", renamed, "--unlinked", status=2).err
    assert quoth.json("import", renamed, "--block", "Ben Work")["added"] == 2


def test_a_block_holds_in_a_chat_that_has_nothing_else(quoth, tmp_path):
    quoth("import", whatsapp(tmp_path, lines(2, authors=["Spam"])), "--block", "Spam")
    assert quoth.json("import", whatsapp(tmp_path, lines(4, authors=["Spam"])), "--unlinked")["blocked"] == 4


def test_a_late_block_says_what_stays(quoth, tmp_path):
    quoth("import", whatsapp(tmp_path, lines(4)), "--unlinked")
    assert "2 messages of Ben were stored before" in quoth("import", whatsapp(tmp_path, lines(6)), "--block", "Ben").err


def test_a_new_sender_with_an_old_name_is_someone_else(quoth, tmp_path):
    quoth("people", "add", "Sam One")
    quoth("import", whatsapp(tmp_path, lines(4, authors=["Sam", "Ana"])), "--person", "Sam=Sam One", "--unlinked")
    path = whatsapp(tmp_path, [*lines(4, authors=["Sam Old", "Ana"]), (LATER, "Sam", "a line from the new Sam")])
    assert "Sam (1 message)" in quoth("import", path, "--person", "Sam Old=Sam One", status=2).err
    quoth("import", path, "--person", "Sam Old=Sam One", "--unlinked")
    quoth(
        "import",
        whatsapp(tmp_path, [*lines(4, authors=["Sam Old", "Ana"]), *[(LATER, "Sam", "a line from the new Sam")] * 2]),
    )
    texts = [hit["text"] for hit in quoth.json("search", "line", "--author", "Sam One")["hits"]]
    assert texts and not any("new Sam" in text for text in texts)


def test_the_hour_that_a_clock_change_repeats(quoth, tmp_path):
    clocks = [datetime(2023, 10, 29, *clock) for clock in [(2, 10), (2, 50), (2, 10), (2, 55), (3, 5)]]
    quoth(
        "import",
        whatsapp(tmp_path, [(time, "Ana", "tick") for time in clocks]),
        "--unlinked",
        "--timezone",
        "Europe/Berlin",
    )
    assert [record["time"][11:16] for record in quoth.records()] == ["00:10", "00:50", "01:10", "01:55", "02:05"]


def test_a_fork_says_where_its_history_is(quoth, tmp_path):
    history = [("u1", "plan the rota"), ("u2", "here is a plan")]
    quoth("import", claude_code(tmp_path / "a.jsonl", "parent", history))
    fork = claude_code(tmp_path / "b.jsonl", "fork", [*history, ("u3", "try another way")])
    ref = quoth.json("trash", "parent")["ref"]
    assert f"{ref}, which is in the trash" in quoth("import", fork).err
    assert f"It continues {ref}" in quoth("read", "fork").out


def test_a_rebuild_refuses_a_file_that_has_become_damaged(quoth, tmp_path):
    path = native(tmp_path / "a.jsonl", *numbered(range(5)))
    quoth("import", path)
    path.write_text(path.read_text()[:150])
    assert "line 2" in quoth("import", path, "--rebuild", "--yes", status=2).err
    assert len(quoth.records()) == 5


def test_a_rebuild_moves_all_of_an_export_to_the_new_zone(quoth, tmp_path):
    quoth("import", whatsapp(tmp_path / "1", lines(4)), "--unlinked")
    path = whatsapp(tmp_path / "2", lines(6))
    quoth("import", path)
    assert quoth.json("import", path, "--rebuild", "--yes", "--timezone", "Asia/Tokyo")["outcome"] == "rebuild"
    assert {record["offset"] for record in quoth.records()} == {"+09:00"}


def test_a_progress_file_never_overwrites_another_file(quoth, tmp_path):
    path = whatsapp(tmp_path, lines(2))
    before = path.read_bytes()
    assert "not a progress file" in quoth("import", "--progress-file", path, status=2).err
    assert path.read_bytes() == before
