"""A chat without ids that was stored under the wrong code page comes again with the right letters."""

from contextlib import contextmanager, nullcontext

import chardet
import pytest
from support import assistants as a
from support.erasure import forget, texts

from quoth.ingest import matching
from quoth.sources import whatsapp

SAID = [
    ("Marek Wójcik", "Cześć, czy możesz jutro odebrać dzieci ze szkoły?"),
    ("Ewa Zając", "Oczywiście, wezmę też książki z biblioteki."),
    ("Marek Wójcik", "Dziękuję! Pamiętaj, że Łucja kończy zajęcia o piętnastej."),
    ("Ewa Zając", "Już zapisałam. Wieczorem zrobię żurek."),
    ("Ewa Zając", "Nie spóźnij się na kolację."),
]
TEXTS = [text for _, text in SAID]
each_encoding = pytest.mark.parametrize("encoding", ["cp1250", "utf-8"])
after_misreading = pytest.mark.usefixtures("misread")
OPENING = [("Anna", "We meet at the station at nine"), ("Ben", "Good, I will bring the tickets")]


@pytest.fixture
def load(quoth, tmp_path):
    def load(said, encoding, *flags, name="WhatsApp Chat with Marek.txt"):
        lines = (f"14/03/2024, 18:0{minute} - {who}: {text}\n" for minute, (who, text) in enumerate(said))
        path = a.write(tmp_path / name, "".join(lines).encode(encoding))
        return quoth.json("import", path, "--unlinked", *flags)

    return load


@contextmanager
def first_version():
    """The source as it was while it took every code page for Windows-1252."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chardet, "detect", lambda *_, **__: {"encoding": "cp1252", "confidence": 1.0})
        version = whatsapp.SOURCE.version
        object.__setattr__(whatsapp.SOURCE, "version", 1)
        try:
            yield
        finally:
            object.__setattr__(whatsapp.SOURCE, "version", version)


@pytest.fixture(params=[first_version, nullcontext])
def either_version(request):
    return request.param


@pytest.fixture
def misread(load, memory):
    with first_version():
        load(SAID[:4], "cp1250")
    assert texts(memory)[0].startswith("Czeœæ")


def refs(memory):
    return [record["ref"] for record in memory.export()]


@after_misreading
@each_encoding
def test_a_longer_export_corrects_it_in_place(memory, load, encoding):
    before = refs(memory)
    summary = load(SAID, encoding)
    assert (summary["added"], summary["corrected"], summary["edited"]) == (1, 4, 0)
    assert (texts(memory), refs(memory)[:4]) == (TEXTS, before)


@after_misreading
@each_encoding
@pytest.mark.parametrize("length", [4, 5])
@pytest.mark.parametrize(
    ("selection", "kept"),
    [
        ({"matching": "biblioteki"}, [0, 2, 3]),
        ({"people": ["Ewa Zaj¹c"]}, [0, 2]),
        ({"conversations": ["Marek"]}, []),
    ],
    ids=["text", "person", "chat"],
)
def test_what_was_forgotten_stays_out(memory, load, encoding, length, selection, kept):
    forget(memory, **selection)
    before = refs(memory)
    for flags in ([], [], ["--rebuild", "--yes"]):
        load(SAID[:length], encoding, *flags)
        assert texts(memory) == [TEXTS[at] for at in kept] + TEXTS[4:length]
        assert refs(memory)[: len(kept)] == before
        assert len(memory.conversations.list()) <= 1


@after_misreading
def test_a_rebuild_corrects_the_names_too(memory, load):
    load(SAID, "cp1250", "--rebuild", "--yes")
    assert [(each["author"], each["text"], each.get("earlier")) for each in memory.export()] == [
        (*said, None) for said in SAID
    ]


@pytest.mark.parametrize(("text", "encoding"), [("Ať přijde, buď trpělivý", "cp1250"), ("Привет, Бен", "cp1251")])
def test_other_letters_are_corrected_too(memory, load, text, encoding):
    with first_version():
        load([*OPENING, ("Ben", text)], encoding)
    load([*OPENING, ("Ben", text), ("Anna", "ok")], "utf-8")
    assert texts(memory)[2:] == [text, "ok"]


@pytest.mark.parametrize(
    ("stored", "later"),
    [
        (("Ben", "Schön 👍"), ("Ben", "Schön 👎")),
        (("Ben", "Preis: 50 €"), ("Ben", "Preis: 50 £")),
        (("Ben", "好……"), ("Ben", "我明天不能来了")),
        (("Ben", "да"), ("Ben", "ну")),
        (("Ben", "réservé"), ("Ben", "rÃ©servÃ©")),
        (("Ben", "réservé"), ("Ben", "r\ufffdserv\ufffd")),
        (("Ben", "Привет"), ("Ben", "Привет".encode().decode("cp1251"))),
        (("Zoé", "Czeœæ"), ("Zoë", "Cześć")),
    ],
)
def test_another_text_or_sender_replaces_nothing(memory, load, either_version, stored, later):
    with either_version():
        load([*OPENING, stored], "utf-8")
    load([*OPENING, later, ("Anna", "ok")], "utf-8")
    assert {stored[1], later[1]} <= set(texts(memory))


def test_what_this_version_stored_is_no_misreading(memory, load):
    load([*OPENING, ("Ben", "très bien")], "utf-8")
    load([*OPENING, ("Ben", "trčs bien"), ("Anna", "ok")], "utf-8")
    assert {"très bien", "trčs bien"} <= set(texts(memory))


def test_two_chats_with_like_greetings_stay_apart(memory, load, either_version):
    def chat(emoji, friend):
        return [("Zoé", f"Bonne année à toi et à toute ta famille {emoji}"), (friend, "Merci, à bientôt !")]

    with either_version():
        load(chat("🎉", "王明"), "utf-8", name="a/_chat.txt")
    load(chat("😘", "李华"), "utf-8", name="b/_chat.txt")
    assert (len(memory.conversations.list()), len(texts(memory))) == (2, 4)


def test_a_namesake_with_other_senders_is_not_compared(load, either_version, monkeypatch):
    with either_version():
        load([("王明", "明天见"), ("李华", "好的")], "utf-8", name="a/_chat.txt")
    monkeypatch.delattr(matching, "_compare")
    assert load([("赵六", "你在哪里"), ("张伟", "谢谢你")], "utf-8", name="b/_chat.txt")["added"] == 2
