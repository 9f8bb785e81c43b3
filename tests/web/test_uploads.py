import os
import re
import time

import pytest
from support.erasure import forget
from support.exports import lines, native, numbered, whatsapp
from support.records import store_of
from support.web_server import multipart, serving

from quoth import Memory
from quoth.ingest.export_writer import BATCH_TURNS
from quoth.ingest.imports import import_lock
from quoth.web.uploads.receiver import Scratch, harmless_name
from quoth.web.uploads.upload import SECONDS_KEPT, Upload, Uploads


def settled(site, address):
    """The page once the step under way is over."""
    path = address.partition("?")[0]
    while site.get(f"{path}/progress").status == 200:
        time.sleep(0.02)
    return site.get(address).text


def uploaded(site, path, query=""):
    address = site.upload((path.name, path.read_bytes()), query=query).headers["Location"]
    settled(site, address)
    return address.partition("?")[0]


def left_over(home):
    return list(home.glob("uploads/*"))


@pytest.mark.parametrize(
    ("given", "name"),
    [
        ("WhatsApp Chat with Zoë 🎉.txt", "WhatsApp Chat with Zoë 🎉.txt"),
        ("../../memory.db", "memory.db"),
        ("C:\\Users\\ana\\chat.txt", "chat.txt"),
        ("..", "upload"),
        ("a/", "upload"),
        ("a\x00b:c\n.txt", "a_b_c_.txt"),
        ("NUL.txt", "_NUL.txt"),
        ("é" * 300 + ".json", "é" * 97 + ".json"),
    ],
)
def test_a_name_keeps_only_what_is_harmless(given, name):
    assert harmless_name(given) == name


def test_files_land_in_a_private_folder_whatever_they_are_called(site, home):
    assert site.upload(("../../../a.txt", b"one"), ("A.txt", b"two"), ("b.txt", b"three")).status == 303
    files = list(home.parent.rglob("*.txt"))
    assert sorted((path.parent.name, path.read_bytes()) for path in files) == [
        ("Upload", b"one"),
        ("Upload", b"three"),
        ("Upload 2", b"two"),
    ]
    if os.name == "posix":
        assert not any(each.stat().st_mode & 0o077 for path in files for each in (path, *path.parents[:4]))


def test_a_refused_upload_leaves_nothing(home, monkeypatch):
    monkeypatch.setenv("QUOTH_MAX_UPLOAD_SIZE", "1000")
    with Memory(home) as memory, serving(memory) as site:
        body, headers = multipart(site.keys.csrf, ("a.txt", b"x" * 100))
        large = multipart(site.keys.csrf, ("a.txt", b"x" * 2000))[0]
        for content, status, words in [
            (multipart("wrong", ("a.txt", b"x"))[0], 403, "out of date"),
            (multipart(site.keys.csrf)[0], 400, "Choose a file"),
            (body[:-40], 400, "not a whole form"),
            (b"nonsense", 400, "not a whole form"),
            (large, 413, "max_upload_size"),
            (iter([large[:500], large[500:]]), 413, "max_upload_size"),
        ]:
            answer = site.request("POST", "/import/upload", content, site.cookie | headers)
            assert (answer.status, words in answer.text) == (status, True)
            assert left_over(home) == []


def test_a_waiting_preview_holds_no_lock_and_writes_nothing(site, memory, home, tmp_path):
    address = uploaded(site, whatsapp(tmp_path, lines(4)))
    assert "Who is who" in site.get(address).text and list(memory.export()) == []
    assert memory.imports.run(native(tmp_path / "other.jsonl", "hello")).added == 1
    site.post(f"{address}/discard")
    assert left_over(home) == [] and site.get(address).status == 404


def test_a_run_that_finds_the_lock_held_can_be_tried_again(site, memory, home, tmp_path):
    address = uploaded(site, native(tmp_path / "chat.jsonl", "hello"), "?space=work")
    with store_of(home) as other, import_lock(other, "something else"):
        site.post(f"{address}/run")
        assert "An import is already running" in settled(site, address)
    for _ in range(2):
        site.post(f"{address}/run")
    assert "Imported" in settled(site, address)
    assert [(each["space"], each["text"]) for each in memory.export()] == [("work", "hello")]
    assert left_over(home) == []


def test_a_forgotten_chat_comes_back_only_when_that_is_chosen_and_previewed(site, memory, tmp_path):
    path = native(tmp_path / "chat.jsonl", *numbered(range(3)))
    memory.imports.run(path)
    memory.forgetting().carry_out(memory.forgetting().plan(conversations=["chat"]))
    address = uploaded(site, path)
    assert "“Bring back” imports them again" in site.get(address).text
    for stored in (0, 3):
        site.post(f"{address}/run", include_forgotten="yes")
        settled(site, address)
        assert len(list(memory.export())) == stored


def test_a_sender_without_an_answer_stops_the_run(site, memory, tmp_path):
    address = uploaded(site, whatsapp(tmp_path, lines(4)))
    site.post(f"{address}/run")
    assert "a question is still open" in settled(site, address)
    assert list(memory.export()) == []


def test_an_export_of_several_spaces_keeps_them_apart(site, memory, tmp_path):
    address = uploaded(site, native(tmp_path / "all.jsonl", {"text": "a", "space": "x"}, {"text": "b", "space": "y"}))
    site.post(f"{address}/run")
    settled(site, address)
    assert [(each["space"], each["text"]) for each in memory.export()] == [("x", "a"), ("y", "b")]


def test_an_abandoned_upload_is_removed(memory, home):
    shelf, scratch = Uploads(memory), Scratch(home)
    with scratch.create("chat.txt") as file:
        file.write(b"Ana: hello")
    upload = shelf.add(scratch, "default")
    while upload.is_busy:
        time.sleep(0.02)
    shelf.tidy(time.monotonic())
    assert scratch.files[0].exists()
    shelf.tidy(time.monotonic() + SECONDS_KEPT + 1)
    assert left_over(home) == [] and shelf.unfinished("default") == []


def test_a_stopped_import_keeps_what_it_stored_and_frees_the_lock(site, memory, home, tmp_path, monkeypatch):
    export = native(tmp_path / "long.jsonl", *numbered(range(BATCH_TURNS + 1)))
    address = uploaded(site, export)
    show = Upload._show

    def stop_after_the_first_commit(upload, step):
        if step.phase == "storing":
            upload._stopping.set()
        show(upload, step)

    monkeypatch.setattr(Upload, "_show", stop_after_the_first_commit)
    site.post(f"{address}/run")
    assert "That upload is gone" in settled(site, address)
    assert left_over(home) == []
    summary = memory.imports.run(export)
    assert (summary.known, summary.added) == (BATCH_TURNS, 1)


def test_where_a_chat_goes_stays_in_view_and_a_change_is_previewed(site, memory, tmp_path):
    memory.imports.run(whatsapp(tmp_path, lines(4)), unlinked=True)
    [stored] = memory.conversations.list()
    address = uploaded(site, whatsapp(tmp_path, lines(4, 100)))
    key = re.search(r'type="radio" name="(\w+)"', site.get(address).text)[1]
    for step, answer in (("preview", stored.ref), ("run", "new")):
        site.post(f"{address}/{step}", **{key: answer})
        page = settled(site, address)
        assert re.findall(r'value="(\w+)" required checked', page) == [answer]
    assert "Nothing was imported yet" in page and len(list(memory.export())) == 4
    site.post(f"{address}/run", **{key: "new"}, **dict.fromkeys(re.findall(r'<select id="(q\w+)"', page), "unlinked"))
    assert "Imported" in settled(site, address) and len(memory.conversations.list()) == 2


def test_chats_that_look_alike_have_questions_of_their_own(site, tmp_path):
    exports = [whatsapp(tmp_path / str(first), lines(2, first, ["Ana"])) for first in (0, 50)]
    address = site.upload(*((each.name, each.read_bytes()) for each in exports)).headers["Location"]
    key = re.search(r'type="radio" name="(\w+)"', settled(site, address))[1]
    site.post(f"{address.partition('?')[0]}/preview", **{key: "new"})
    keys = re.findall(r'<select id="(q\w+)"', settled(site, address))
    assert len(keys) == len(set(keys)) == 3


@pytest.mark.parametrize("selection", [{"people": "Zebedee"}, {"matching": "quillwort"}, {"everything": True}])
def test_an_old_summary_shows_nothing_that_was_forgotten(site, memory, tmp_path, selection):
    said = [(time, who, f"quillwort {text}") for time, who, text in lines(8, authors=("Ana", "Zebedee"))]
    address = uploaded(site, whatsapp(tmp_path, said, "Zebedee"))
    site.post(f"{address}/run", **dict.fromkeys(re.findall(r'name="(q\w{16})"', site.get(address).text), "unlinked"))
    assert all(word in settled(site, address) for word in ("Imported", "Zebedee", "quillwort"))
    forget(memory, **selection)
    page = site.get(address).text
    assert "something was forgotten since" in page and "Zebedee" not in page and "quillwort" not in page


def test_a_waiting_preview_offers_no_person_who_was_forgotten(site, memory, tmp_path):
    memory.people.add("Zebedee")
    address = uploaded(site, whatsapp(tmp_path, lines(4)))
    assert "Zebedee" in site.get(address).text
    forget(memory, people="Zebedee")
    assert "Zebedee" not in site.get(address).text
    assert "Who is who" in (page := settled(site, address)) and "Zebedee" not in page
