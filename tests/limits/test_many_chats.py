"""Placing a chat without ids reads no more of the record when there are many others."""

from datetime import timedelta

from support.exports import START, whatsapp

from quoth.store import lookups


def chat(folder, number, texts, title=None):
    messages = [
        (START + timedelta(days=number, minutes=at), ("Ana", "Ben")[at % 2], text) for at, text in enumerate(texts)
    ]
    return whatsapp(folder, messages, title or f"Crew {number}")


def test_the_rows_read_for_a_chat_do_not_grow_with_the_others(memory, tmp_path, monkeypatch):
    monkeypatch.setattr(lookups, "COMMON_HOLDERS", 3)
    database, read = type(memory._store.lookups._db), []
    rows = database.rows
    monkeypatch.setattr(database, "rows", lambda *args: read.append(len(found := list(rows(*args)))) or found)

    def cost(numbers):
        for number in numbers:
            chat(tmp_path / str(numbers), number, ["ok", f"What about number {number}?"])
        read.clear()
        assert memory.imports.run(tmp_path / str(numbers), unlinked=True, date_order="dmy").added == 2 * len(numbers)
        return sum(read)

    _, among_few, _, among_many = map(cost, (range(6), range(6, 7), range(7, 40), range(40, 41)))
    assert among_many == among_few > 0


def test_a_chat_of_common_texts_alone_is_still_continued(quoth, tmp_path, monkeypatch):
    monkeypatch.setattr(lookups, "COMMON_HOLDERS", 3)
    texts, flags = ["ok", "See you later", "ok"], ("--unlinked", "--date-order", "dmy")
    for number in range(6):
        chat(tmp_path / "old", number, texts)
    quoth("import", tmp_path / "old", *flags)
    longer = quoth.json("import", chat(tmp_path / "new", 4, [*texts, "ok"]), *flags)
    assert (longer["known"], longer["added"]) == (3, 1)
