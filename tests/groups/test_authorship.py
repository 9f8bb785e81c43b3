"""Whose words a turn or a quote shows, when ids collide and turns change."""

import pytest
from support.groups import ANA, BEN, CHO, native_file, parsed, roster, said

from quoth.core.errors import Ambiguous
from quoth.core.groups import Attachment, Quoted
from quoth.render.plain import tokens

PHOTO = Attachment("a.png")


def quotes(text):
    return [(each.attrib, each.text) for each in parsed(text).iter("quote")]


@pytest.mark.parametrize("other", [BEN, {"role": "assistant"}, {**ANA, "role": "assistant"}, {}])
@pytest.mark.parametrize("text", ["hello", "I owe 500"])
def test_an_id_of_another_author_or_role_is_no_edit(bot, other, text):
    bot.record("g", "hello", id=1, **ANA)
    first, again = (bot.record("g", text, id=1, **other) for _ in range(2))
    assert (first.added, again.known, again.ref) == (1, 1, first.ref) and "another author" in first.warnings[0]
    assert bot.record("g", "reworded", id=1, **other).edited == 1
    assert said(bot.context("g")) == [
        ("Ana", "wa:1", "hello"),
        (other.get("author_name"), other.get("author_id"), "reworded"),
    ]
    assert bot.retract("g", 1) == 2


def test_nobody_adds_a_file_to_anothers_turn_but_an_alias_may_edit(bot):
    bot.record("g", "hello", id=1, **ANA)
    bot.record("g", "", id=1, attachments=[PHOTO], **BEN)
    bot.members.alias("1@lid", "wa:1")
    assert bot.record("g", "hi", id=1, author_id="1@lid").edited == 1
    bot.record("g", "hm", reply_to=1, **CHO)
    assert parsed(bot.context("g")).find(".//quote/attachment") is None


def test_imports_that_share_an_id_are_never_joined(bot, memory, quoth, tmp_path, caplog):
    records = [{"conversation": "42", "source": name, "text": f"{name} words"} for name in ("telegram", "slack")]
    quoth("import", native_file(tmp_path / "both.jsonl", *records), "--unlinked")
    refs = {each.source: each.ref for each in memory.conversations.list()}
    for wrong in ({"conversation": 42}, {"conversation": "g", "also": [42]}):
        with pytest.raises(Ambiguous, match=refs["slack"]):
            bot.context(**wrong)
    assert refs["slack"] in bot.record(42, "by id", **ANA).warnings[0]
    bot.record(refs["slack"], "by ref", **BEN)
    shown = [[text for *_, text in said(bot.context(name))] for name in (42, refs["slack"], refs["telegram"])]
    assert shown == [["by id"], ["slack words", "by ref"], ["telegram words"]]


def test_a_caption_is_edited_away_and_added_in_place(bot):
    bot.record("g", "oops", id=1, attachments=[PHOTO], **ANA)
    bot.record("g", "", id=2, attachments=[PHOTO], **BEN)
    bot.record("g", "last", **CHO)
    assert bot.record("g", "", id=1, attachments=[PHOTO], **ANA).edited == 0
    assert bot.record("g", "", id=1, attachments=[PHOTO], edited=True, **ANA).edited == 1
    bot.record("g", "oops", id=1, attachments=[PHOTO], **ANA)
    assert bot.record("g", "look", id=2, attachments=[PHOTO, Attachment("b.png")], **BEN).added == 2
    shown = [(name, text) for name, _, text in said(bot.context("g"))]
    assert shown == [("Ana", ""), ("Ana", ""), ("Ben", "look"), ("Ben", ""), ("Ben", ""), ("Cho", "last")]


def test_a_quote_has_the_role_and_the_edit_of_its_turn(bot):
    bot.record("g", "x", role="assistant", id=1)
    bot.record("g", "y", id=2, author_name="assistant")
    for id in (1, 2):
        bot.record("g", "yes", reply_to=id, **BEN)
    bot.record("g", "z", id=2, author_name="assistant")
    assert quotes(bot.context("g")) == [({"role": "assistant"}, "x"), ({"author": "assistant", "edited": "yes"}, "z")]


def test_a_quote_is_cut_to_fit_and_a_missing_history_is_counted(bot):
    bot.record("g", "word " * 60, id=1, **ANA)
    bot.record("g", "agreed", reply_to=1, **BEN)
    text = bot.context("g", budget=100)
    assert said(text) == [("Ben", "wa:2", "agreed")] and tokens(text) <= 100
    ((whose, words),) = quotes(text)
    assert whose["author"] == "Ana" and words.endswith("…")
    assert parsed(bot.context("g", budget=25)).find(".//history").get("left-out") == "2"


def test_ids_that_differ_in_white_space_look_different(bot):
    for id in ("a b", "a b ", " a b", "a  b", "a\tb"):
        bot.record("g", "hi", author_id=id, author_name="Ana")
    text = bot.context("g")
    assert len({id for id, *_ in roster(text)}) == len({id for _, id, _ in said(text)}) == 5


@pytest.mark.parametrize("how", [{"conversation": "g", "id": 1}, {"author_id": "wa:1"}])
def test_retracted_words_come_back_only_under_a_new_id(bot, memory, how):
    def deliver():
        bot.record("g", "zeppelin", id=1, answer="Noted: zeppelin", **ANA)
        bot.record("g", "oh no", id=2, reply_to=1, quoted=Quoted(text="zeppelin", **ANA), **BEN)

    deliver()
    bot.record("g", "kept", id=10, **CHO)
    assert bot.retract(**how) == 2
    deliver()
    bot.record("g", "really?", id=3, reply_to=1, quoted=Quoted(text="zeppelin"), **CHO)
    assert "zeppelin" not in str(list(memory.export())) and len(said(bot.context("g"))) == 3
    assert "retracted" in bot.record("g", "", id=1, attachments=[PHOTO], **ANA).warnings[0]
    assert bot.record("g", "zeppelin", id=4, **ANA).added == 1


def test_a_repeated_reply_does_not_regain_an_erased_quote(bot):
    reply = {"id": 2, "quoted": Quoted(text="zeppelin", **ANA), **BEN}
    bot.record("g", "oh no", **reply)
    bot.retract(author_id="wa:1")
    assert bot.record("g", "oh no", **reply).known == 1
    assert "zeppelin" not in bot.context("g")
