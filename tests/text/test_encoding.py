import io
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from quoth.text.encoding import decode, decode_exactly, encode_like, encoding_of

SAID = [
    ("cp1250", "Cześć, co słychać?|Będę o piątej|Dziękuję bardzo"),
    ("cp1250", "Ahoj, jak se máš?|Přijdu v pět|Dobře, těším se"),
    ("cp1254", "Merhaba, nasılsın?|Saat beşte geliyorum|Doğum günün kutlu olsun"),
    ("cp1251", "Привет, как дела?|Буду в пять|С днём рождения"),
    ("cp1253", "Γεια, τι κάνεις;|Θα έρθω στις πέντε|Άντε, καληνύχτα"),
    ("cp1252", "Schöne Grüße|Das kostet 5 €|Bis nächste Woche"),
    ("cp1252", "Ça va très bien|J’arrive à cinq heures|On se voit au café"),
    ("gbk", "你好，最近怎么样？|我五点到|好的"),
    ("cp950", "你好，最近怎麼樣？|我五點到|生日快樂"),
    ("cp932", "こんにちは、元気？|五時に着きます|ありがとう"),
]
PLAIN = "13/03/2024, 10:00 - Ben: nothing but plain letters\n"


def chat(said):
    return "".join(f"13/03/2024, 10:0{n} - Ana: {words}\n" for n, words in enumerate(said.split("|")))


@pytest.mark.parametrize(("code_page", "said"), SAID)
@pytest.mark.parametrize(("plain", "repeats"), [(0, 1), (0, 2000), (50_000, 1)], ids=["short", "long", "late"])
def test_a_chat_is_read_in_its_code_page_and_in_unicode(code_page, said, plain, repeats):
    text = PLAIN * plain + chat(said) * repeats
    for encoding in (code_page, "utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"):
        assert decode(text.encode(encoding)) == text, encoding


@settings(derandomize=True)
@given(st.text(), st.sampled_from(["", '<meta charset="koi8-r">', "+/v8 ", "~{", "\x1b$B", "%PDF-"]))
def test_utf8_is_never_misread(text, opening):
    text = opening + "." + text.replace("\0", "")
    assert decode(text.encode()) == text


def test_a_cut_character_costs_only_itself():
    assert decode("Zoë 😀".encode()[:-1]) == "Zoë \ufffd"
    long = chat(SAID[0][1]) * 500
    assert decode(f"{long}😀".encode()[:-1] + "\nCześć".encode()) == f"{long}\ufffd\nCześć"


@pytest.mark.parametrize("said", [said for _, said in SAID])
@pytest.mark.parametrize("damage", [b"\xe9", b"\xff", "😀".encode()[:2]])
def test_a_stray_byte_in_utf8_costs_only_itself(said, damage):
    assert decode(damage + b"\n" + chat(said).encode()) == "\ufffd\n" + chat(said)


@pytest.mark.parametrize(("code_page", "said"), SAID)
def test_a_few_lines_among_english_ones_tell_the_code_page(code_page, said):
    text = (PLAIN * 400).join(map(chat, said.split("|")))
    assert decode(text.encode(code_page)) == text


def test_a_stream_is_read_only_until_it_has_told_enough():
    stream = io.BytesIO(chat(SAID[0][1]).encode("cp1250") * 50_000)
    assert encoding_of(stream) == "cp1250"
    assert stream.tell() < 200_000


@settings(derandomize=True)
@given(st.sampled_from([b"", b"\xff\xfe", b"\xfe\xff", b"\xef\xbb\xbf", b"\x82\xa0\x82\xa2"]), st.binary())
def test_any_bytes_are_written_back_as_they_were(opening, rest):
    assert encode_like(decode_exactly(opening + rest), opening + rest) == opening + rest


def test_an_edit_keeps_the_code_page_unless_it_lacks_a_character():
    text = chat(SAID[0][1])
    assert encode_like(text + "Już", text.encode("cp1250")) == (text + "Już").encode("cp1250")
    assert encode_like(text + "😀", text.encode("cp1250")) == (text + "😀").encode()


def test_utf8_does_not_load_the_detector():
    program = "import sys, quoth.text.encoding as e; e.decode('é'.encode()); print('chardet' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"
