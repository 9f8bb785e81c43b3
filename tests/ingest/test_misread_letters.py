"""A chat without ids that was stored under the wrong code page comes again with the right letters."""

import chardet
import pytest
from support import assistants as a
from support.erasure import forget, texts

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
pytestmark = pytest.mark.sqlite_only


@pytest.fixture
def load(quoth, tmp_path):
    def load(said, encoding, *flags):
        lines = (f"14/03/2024, 18:0{minute} - {who}: {text}\n" for minute, (who, text) in enumerate(said))
        path = a.write(tmp_path / "WhatsApp Chat with Marek.txt", "".join(lines).encode(encoding))
        return quoth.json("import", path, "--unlinked", *flags)

    return load


@pytest.fixture(autouse=True)
def misread(load, memory):
    """The first four messages, as the first version of the source stored them."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chardet, "detect", lambda *_, **__: {"encoding": "cp1252", "confidence": 1.0})
        version = whatsapp.SOURCE.version
        object.__setattr__(whatsapp.SOURCE, "version", 1)
        try:
            load(SAID[:4], "cp1250")
        finally:
            object.__setattr__(whatsapp.SOURCE, "version", version)
    assert texts(memory)[0].startswith("Czeœæ")


def refs(memory):
    return [record["ref"] for record in memory.export()]


@each_encoding
def test_a_longer_export_corrects_it_in_place(memory, load, encoding):
    before = refs(memory)
    summary = load(SAID, encoding)
    assert (summary["added"], summary["corrected"], summary["edited"]) == (1, 4, 0)
    assert (texts(memory), refs(memory)[:4]) == (TEXTS, before)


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


def test_a_rebuild_corrects_the_names_too(memory, load):
    load(SAID, "cp1250", "--rebuild", "--yes")
    assert [(each["author"], each["text"], each.get("earlier")) for each in memory.export()] == [
        (*said, None) for said in SAID
    ]


def test_other_words_in_another_script_are_another_message(memory, load):
    for answer in ("да", "ну"):
        load([*SAID, ("Ewa Zając", answer)], "utf-8")
    assert sorted(texts(memory)[5:]) == ["да", "ну"]
