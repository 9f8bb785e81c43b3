"""Zips and other files that unpack to far more than they weigh."""

import gzip
import io
import json
import os
import stat
import struct
import tempfile
import zipfile
from pathlib import Path

import pypdf
import pytest
import zstandard
from pypdf.generic import DecodedStreamObject, NameObject
from support.assistants import codex_session, lines
from support.capped import capped, with_hole
from support.documents import WORD, write_docx

from quoth.core import limits
from quoth.sources import zips

MB = 10**6
CHAT_DB = Path(__file__).parents[1] / "cases" / "imessage-chatdb-clean" / "input" / "chat.db"


def record(text="The ferry leaves at nine."):
    return json.dumps({"conversation": text[:99], "role": "user", "text": text}) + "\n"


def zipped(members, method=zipfile.ZIP_DEFLATED, claims=None):
    """`claims` is the size that the zip gives for every member."""
    with zipfile.ZipFile(packed := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
        for info in archive.infolist() if claims else ():
            info.file_size = claims
    return packed.getvalue()


def listing_often(times, name="a"):
    """A zip that lists its one member many times, and says that it lists it once."""
    packed = zipped({name: record()})
    start, end = packed.index(b"PK\1\2"), packed.index(b"PK\5\6")
    listing = packed[start:end] * times
    return packed[:start] + listing + struct.pack("<4s4H2IH", b"PK\5\6", 0, 0, 1, 1, len(listing), start, 0)


@pytest.fixture
def refusal(tmp_path):
    def refuse(name, content=None, *flags):
        if content:
            (tmp_path / name).write_bytes(content)
        said = capped(tmp_path / "home", "import", tmp_path / name, *flags, status=2).err
        assert name in said
        return said

    return refuse


def test_a_file_past_the_limit_is_not_read(refusal, tmp_path):
    with_hole(tmp_path / "all.jsonl", record() * 100, 10**12)
    assert "the limit is 4,000,000,000; raise it with --max-file-size" in refusal("all.jsonl")


@pytest.mark.parametrize(
    ("build", "said"),
    [
        (lambda: listing_often(limits.ZIP_MEMBERS + 1), "more than 500,000 files and folders"),
        (lambda: listing_often(1700, "a" * 60_000), "the limit is 100,000,000"),
        (lambda: zipped(dict.fromkeys("abc", record()), claims=400 * MB), "unpacks to 1,200,000,000 bytes"),
        (lambda: zipped({"a/" * 30_000 + "b": record()}), "folders are nested more than 100 deep"),
        (lambda: zipped({f"{top}/{'a/' * 99}b": "" for top in range(5100)}), "more than 500,000 files and folders"),
        (lambda: zipped({"2.zip": zipped({"3.zip": zipped({"4.zip": zipped({"a": record()})})})}), "more than 3 deep"),
    ],
    ids=["members", "listing", "unpacked", "deep folders", "many folders", "deep zips"],
)
def test_a_zip_past_a_limit_is_refused(tmp_path, build, said):
    (tmp_path / "all.zip").write_bytes(build())
    refused = capped(tmp_path / "home", "import", tmp_path / "all.zip", status=2, megabytes=400).err
    assert "all.zip" in refused and said in refused and "unpack it" in refused


def test_zips_in_a_zip_share_its_limits(quoth, tmp_path):
    inner = zipped({"media.bin": b"\0" * MB}, claims=600 * MB)
    (tmp_path / "all.zip").write_bytes(zipped({"1.zip": inner, "2.zip": inner, "talk.jsonl": record()}))
    problems = quoth.json("import", tmp_path / "all.zip", status=1)["problems"]
    assert [Path(each["file"]).name for each in problems if "unpacks to 1,200," in each["reason"]] == ["2.zip"]
    assert quoth.texts() == ["The ferry leaves at nine."]


def test_only_a_large_file_is_held_to_a_ratio_and_none_passes_the_total():
    assert [limits.unpacking_room(size) for size in (100, 50 * MB, 10**12)] == [10**9, 10**10, 10**11]


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
def test_a_member_that_is_larger_than_it_claims_is_damaged(refusal, method):
    assert "damaged" in refusal("all.zip", zipped({"talk.jsonl": bytes(300 * MB)}, method, claims=1000))


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_every_way_of_packing_is_read(quoth, tmp_path, method):
    (tmp_path / "all.zip").write_bytes(zipped({"talk.jsonl": record("One.") + record("Two. " * 50_000)}, method))
    assert quoth.json("import", tmp_path / "all.zip")["added"] == 2


def test_many_members_of_one_name_cost_no_more_than_others(tmp_path):
    (tmp_path / "all.zip").write_bytes(listing_often(30_000, "__MACOSX/a"))
    assert "no conversation" in capped(tmp_path / "home", "import", tmp_path / "all.zip", status=2).err


def test_a_zstandard_file_is_held_to_the_limit_of_a_zip(refusal):
    packed = zstandard.compress(lines([codex_session()])) + zstandard.compress(b"\n" * 10 * MB) * 10_000
    assert "unpacks to more than 1,000,000,000 bytes" in refusal("rollout-1.jsonl.zst", packed)


PADDED = "far more than a real export of its size"


@pytest.mark.parametrize("padding", ["\n", "\r\n", " ", " " * 999 + "\n", "{}\n", "x" * 200 + "\n"], ids=range(6))
def test_a_member_of_padding_is_refused_and_costs_only_itself(quoth, tmp_path, padding):
    padded = record("Lost in it.") + padding * (30 * MB // len(padding))
    (tmp_path / "all.zip").write_bytes(zipped({"a.jsonl": padded, "b.jsonl": record(), "photo": os.urandom(2 * MB)}))
    (problem,) = quoth.json("import", tmp_path / "all.zip", status=1)["problems"]
    assert problem["file"].endswith("a.jsonl") and PADDED in problem["reason"]
    assert quoth.texts() == ["The ferry leaves at nine."]


@pytest.mark.parametrize(
    ("name", "build"),
    [
        ("all.zip", lambda blank: zipped({"inner.zip": zipped({"a.jsonl": record() + blank}, zipfile.ZIP_STORED)})),
        ("all.zip", lambda blank: zipped({"a.jsonl": record() + blank}, zipfile.ZIP_LZMA)),
        ("rollout-1.jsonl.zst", lambda blank: zstandard.compress(lines([codex_session()]) + blank.encode())),
        ("minutes.docx", lambda blank: zipped({"word/document.xml": f'<w:document xmlns:w="{WORD}">{blank}'})),
    ],
    ids=["inner zip", "lzma", "zstandard", "word"],
)
def test_padding_is_refused_however_it_is_packed(quoth, tmp_path, name, build):
    (tmp_path / name).write_bytes(build("\n" * 5 * MB))
    assert PADDED in quoth("import", tmp_path / name, status=2).err


def test_padding_is_refused_before_a_source_reads_the_file_for_its_attachments(quoth, tmp_path):
    chat = "[14.03.24, 18:02:11] Ana: hi\n[14.03.24, 18:03:11] Ben: ho\n"
    # A reader that came first would refuse the overlong line instead.
    members = {"_chat.txt": chat + "\n" * 3 * MB + " " * (limits.RECORD_CHARACTERS + 1)}
    (tmp_path / "chat.zip").write_bytes(zipped(members))
    assert PADDED in quoth("import", tmp_path / "chat.zip", "--unlinked", status=2).err


def test_the_members_of_a_zip_share_what_is_to_spare(quoth, tmp_path, monkeypatch):
    monkeypatch.setattr(zips, "SPARE_PARTS", 150_000)
    (tmp_path / "all.zip").write_bytes(zipped({f"{n}.jsonl": record(f"No. {n}") + "\n" * 100_000 for n in range(3)}))
    assert len(quoth.json("import", tmp_path / "all.zip", status=1)["problems"]) == 2 and quoth.texts() == ["No. 0"]


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_LZMA])
def test_an_export_that_packs_very_well_needs_nothing_to_spare(quoth, tmp_path, monkeypatch, method):
    monkeypatch.setattr(zips, "SPARE_PARTS", 0)
    message = {"type": "message", "from": "Ana", "from_id": "user1", "text": "ok", "text_entities": []}
    messages = [message | {"id": n, "date_unixtime": str(1700000000 + n)} for n in range(1, 501)]
    chat = json.dumps({"name": "Ana", "type": "personal_chat", "id": 1, "messages": messages}, indent=4)
    members = {"result.json": chat, "log.jsonl": record("The build failed again. " * 40_000)}
    (tmp_path / "all.zip").write_bytes(packed := zipped(members, method))
    assert sum(map(len, members.values())) > 150 * len(packed)
    assert quoth.json("import", tmp_path / "all.zip", "--unlinked")["added"] == 501


def test_gzip_is_never_unpacked(refusal):
    assert "unpack" in refusal("talk.jsonl.gz", gzip.compress(bytes(10 * MB)) * 1000)


def test_a_word_document_past_the_limit(refusal, tmp_path):
    write_docx(tmp_path / "minutes.docx", "<w:p>", "<w:r/>" * 9 * MB, "</w:p>")
    assert "the limit is 50,000,000; save it as plain text" in refusal("minutes.docx")


def test_a_word_document_cannot_grow_by_entities(refusal):
    entities = f'<!DOCTYPE d [<!ENTITY a "{"a" * 250}">]>'
    body = f'{entities}<w:document xmlns:w="{WORD}"><w:p><w:t>{"&a;" * 2 * MB}</w:t></w:p></w:document>'
    assert "Word document is damaged" in refusal("minutes.docx", zipped({"word/document.xml": body}))


@pytest.mark.parametrize(
    ("pages", "size", "said"),
    [
        (1, 20 * MB, "page 1 unpacks to more than 5,000,000 bytes"),
        (1, 90 * MB, "past the limit"),
        (100, 4 * MB, "the PDF unpacks to more than 50,000,000 bytes"),
        (10, 4 * MB, "far more than a real one of its size"),
        (limits.PDF_PAGES + 1, 4, "more than 5,000 pages"),
    ],
)
def test_a_pdf_past_a_limit(refusal, tmp_path, pages, size, said):
    writer, content = pypdf.PdfWriter(), DecodedStreamObject()
    content.set_data(b"q Q " * (size // 4))
    first = writer.add_blank_page(595, 842)
    first.replace_contents(content.flate_encode())
    for _ in range(pages - 1):
        writer.add_blank_page()[NameObject("/Contents")] = first.raw_get("/Contents")
    writer.write(tmp_path / "minutes.pdf")
    assert said in refusal("minutes.pdf", None, "--source", "minutes")


def test_no_member_lands_outside_the_scratch_folder(quoth, tmp_path, monkeypatch):
    """A database is the one member that is copied to disk, with its log."""
    yard, victim = tmp_path / "yard", tmp_path / "yard" / "victim.jsonl"
    (scratch := yard / "a" / "b" / "scratch").mkdir(parents=True)
    victim.write_text(record("Not in the zip."))
    monkeypatch.chdir(scratch)
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    places = ["../", "../../../", "x/../../../", f"{yard}/", "..\\..\\", "C:\\", "C:", "\\\\?\\C:\\", "link/"]
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for name, target in (("link", yard), ("linked.jsonl", victim)):
            info = zipfile.ZipInfo(name)
            info.external_attr = (stat.S_IFLNK | 0o777) << 16
            archive.writestr(info, str(target))
        for place in places:
            archive.writestr(f"{place}victim.jsonl", record(place))
            archive.writestr(f"{place}chat.db", CHAT_DB.read_bytes())
            archive.writestr(f"{place}chat.db-wal", b"")
            archive.writestr(f"{place}inner.zip", zipped({f"{place}victim.jsonl": record(f"inner {place}")}))
    written, open_path = [], Path.open

    def watch(path, mode="r", *args, **options):
        written.extend([path.resolve()] if "r" not in mode and quoth.home not in path.parents else [])
        return open_path(path, mode, *args, **options)

    monkeypatch.setattr(Path, "open", watch)
    quoth("import", tmp_path / "all.zip", "--unlinked")
    assert {*places, "Is the van booked?"} <= set(quoth.texts()) and "Not in the zip." not in quoth.texts()
    assert {(path.parent.parent, path.name) for path in written} == {(scratch, "copy"), (scratch, "copy-wal")}
    assert [Path(top, name) for top, _, names in os.walk(yard) for name in names] == [victim]
    assert victim.read_text() == record("Not in the zip.")
