import pytest

from quoth import Memory
from quoth.core.errors import NotFound

SAID = "Morning all. The ferry to Hydra leaves at nine. Bring cash."


def say(memory, text, chat="trip", author="Ana"):
    agent = memory.agent()
    return agent.record(chat, text, author_id=author.lower(), author_name=author, time="2024-03-05T12:00:00Z").refs[0]


def test_a_citation_has_its_author_its_date_and_the_sentence_that_the_note_rests_on(memory, vault, valid):
    first = say(memory, SAID)
    second = say(memory, "Thanks! Tickets cost twelve euros.", author="Ben")
    vault.create("Ferry", "The Hydra ferry leaves at 9.", cites=[first], **valid)
    note = vault.append("Ferry", "A ticket costs 12 euros.", cites=[first, second])

    assert note.properties["cites"] == [first, second]
    assert note.properties["quotes"] == [
        f"Ana, 2024-03-05: “The ferry to Hydra leaves at nine.” ({first})",
        f"Ben, 2024-03-05: “Tickets cost twelve euros.” ({second})",
    ]
    assert vault.set_property("Ferry", "cites", [second]).properties["quotes"] == note.properties["quotes"][1:]


def test_quoted_words_are_no_link_no_tag_and_no_secret(memory, vault, valid):
    linking = say(memory, "The ferry is in [[Secret plan]] and [here](Other.md) #urgent")
    giving = say(memory, "the ferry login password is Tr0ub4dor-horse")
    repeating = say(memory, "Book the ferry with Tr0ub4dor-horse then")
    note = vault.create("Ferry", "About the ferry.", cites=[linking, giving, repeating], **valid)

    assert [link.target for link in note.links] == ["Playbook"]
    assert "urgent" not in note.tags
    assert note.properties["quotes"][1:] == [f"Ana, 2024-03-05 ({giving})", f"Ana, 2024-03-05 ({repeating})"]


@pytest.mark.parametrize("is_users", [False, True])
def test_forgetting_a_message_takes_its_line_and_leaves_the_others(home, folder, valid, monkeypatch, is_users):
    if is_users:
        monkeypatch.setenv("QUOTH_VAULT", str(folder))
    with Memory(home) as memory:
        first, second = say(memory, SAID), say(memory, "The ferry to Hydra is blue.", author="Ben")
        vault = memory.vault()
        vault.create("Boats", "On the ferry.", cites=[first, second], **valid)
        forgetting = memory.forgetting()
        assert forgetting.carry_out(forgetting.plan(messages=[first])).left == ()

        assert vault.read("Boats").properties["quotes"] == [
            f"Ben, 2024-03-05: “The ferry to Hydra is blue.” ({second})"
        ]
        assert "Ana" not in (vault.folder / "Boats.md").read_text()


def test_a_quote_hides_its_note_from_an_agent_even_without_cites(memory, vault, valid):
    ref = say(memory, SAID)
    file = vault.folder / vault.create("Ferry", "On the ferry.", cites=[ref], **valid).path
    file.write_text(file.read_text().replace("cites:", "was:"))
    agent = memory.showing(frozenset({"coding"})).agent()

    assert not agent.search("ferry").notes
    with pytest.raises(NotFound):
        agent.notes.read("Ferry")
