import base64
import tracemalloc
from datetime import UTC, datetime

import pytest
from support.sources import PUBLIC, needs_public, read

from quoth.core.errors import NotAConversation
from quoth.core.turns import Omitted
from quoth.sources.email import SOURCE
from quoth.sources.files import DiskFile

SEPARATOR = "From 17@xxx Tue Mar 05 14:02:00 +0000 2024\n"


def mail(body="Hello", number=1, **headers):
    usual = {"From": "Ana Ruiz <Ana@example.com>", "Message_ID": f"<{number}@x>", "Subject": "Lease"}
    usual["Date"] = f"Tue, 5 Mar 2024 15:{number % 60:02}:00 +0100"
    lines = [f"{name.replace('_', '-')}: {value}\n" for name, value in (usual | headers).items() if value]
    return "".join(lines) + f"\n{body}\n"


def multipart(kind, *parts):
    return mail("".join(f"--b\n{part}\n" for part in parts) + "--b--", Content_Type=f"multipart/{kind}; boundary=b")


@pytest.fixture
def saved(tmp_path):
    def save(text, name="mail.eml", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return DiskFile(tmp_path / name)

    return save


def mbox(*mails):
    return "".join(f"{SEPARATOR}{each}\n" for each in mails)


def test_a_thread_is_the_same_as_an_mbox_and_as_files_in_any_order(saved):
    mails = [
        mail("d", 4, References="<2@x> <3@x>", Subject="AW: RE: Lease"),
        mail("b", 2, In_Reply_To="<1@x>", Subject="Re: Lease"),
        mail("a", 1),
        mail("c", 3, In_Reply_To="<2@x>", Subject="Re: Lease"),
    ]
    whole = read(SOURCE, saved(mbox(*mails), "box"))
    files = [saved(each, f"{number}.eml") for number, each in enumerate(mails)]
    apart = [read(SOURCE, file) for file in files]
    assert whole.texts == list("abcd")
    assert [turn.reply_to for turn in whole.turns] == [None, "1@x", "2@x", "3@x"]
    assert [reading.chats for reading in apart] == [whole.chats] * 4
    assert sorted((reading.turns[0] for reading in apart), key=lambda turn: turn.time) == whole.turns


def test_an_absent_parent_names_the_thread_and_a_shared_subject_does_not(saved):
    box = mbox(mail("a", 2, References="<0@x>"), mail("b", 3), mail("c", 4, References="<0@x> <1@x>"))
    assert [chat.id for chat in read(SOURCE, saved(box)).chats] == ["0@x", "3@x"]


def test_mails_that_answer_each_other_are_one_thread(saved):
    box = mbox(mail("a", 1, In_Reply_To="<2@x>"), mail("b", 2, In_Reply_To="<1@x>"))
    assert len(read(SOURCE, saved(box)).chats) == 1


@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r")])
def test_only_a_true_separator_splits(saved, encoding, end):
    body = "Sí.\n\nFrom memory it was 900.\nNote: check\n\nFrom Tue Mar 5 14:02 on\nwe pay.\n"
    box = mbox(mail(body + ">From now on."), mail("Next", 2)).replace("\n", end)
    assert read(SOURCE, saved(box, encoding=encoding)).texts == [body + "From now on.", "Next"]


def test_copies_drafts_and_spam_are_counted(saved):
    unwanted = [
        mail("x", 2, X_Gmail_Labels="Opened,Spam"),
        mail("y", 3, X_Unsent="1"),
        mail("z", 4, X_Mozilla_Status="0009"),
    ]
    reading = read(SOURCE, saved(mbox(mail(), mail(), *unwanted)))
    assert reading.texts == ["Hello"]
    assert reading.omitted == [*map(Omitted, ["spam", "drafts", "deleted mails", "second copies of a mail"])]


def test_a_missing_or_reused_id_loses_nothing(saved):
    box = mbox(mail("a", Message_ID=""), mail("b", Message_ID=""), mail("c", 1), mail("d", 2, Message_ID="<1@x>"))
    assert len({turn.id for turn in read(SOURCE, saved(box)).turns}) == 4


def test_times(saved):
    expected = datetime(2024, 3, 5, 14, 2, tzinfo=UTC)
    assert read(SOURCE, saved(mail(Date="5 Mar 2024 14:02 -0000"))).turns[0].time == expected
    assert read(SOURCE, saved(mbox(mail(Date="")))).turns[0].time == expected
    reading = read(SOURCE, saved(mail(Date="soon")))
    assert (reading.turns[0].time, len(reading.problems)) == (None, 1)


@pytest.mark.parametrize(
    ("header", "name"),
    [
        ('"Ruiz, Ana" <a@x.org>', "Ruiz, Ana"),
        ("Ruiz, Ana <A@x.org>", "Ruiz, Ana"),
        ("=?UTF-8?Q?J=C3?=\n =?UTF-8?Q?=B6rg?= B <a@x.org>", "Jörg B"),
        ("Jörg <a@x.org>", "Jörg"),
        ("a at x.org (Ana)", "Ana"),
        ("a@x.org", "a@x.org"),
    ],
)
def test_senders(saved, header, name):
    (turn,) = read(SOURCE, saved(mail(From=header))).turns
    assert (turn.author, turn.author_id) == (name, "a@x.org")


@pytest.mark.parametrize(
    ("label", "real", "text"),
    [
        ("ISO-8859-1", "cp1252", "It’s 9 €"),
        ("koi8-r", "koi8-r", "Привет"),
        ("nonsense", "utf-8", "é"),
        ("hex", "utf-8", "é"),
    ],
)
def test_charsets(saved, label, real, text):
    body = base64.b64encode(text.encode(real)).decode()
    content = mail(body, Content_Type=f"text/plain; charset={label}", Content_Transfer_Encoding="base64")
    assert read(SOURCE, saved(content)).texts == [text]


@pytest.mark.parametrize("real", ["latin-1", "utf-8"])
def test_a_bare_header_is_in_utf8_or_the_charset_of_the_body(saved, real):
    content = mail(From="Muñoz <a@x.org>", Content_Type='text/plain; charset="ISO-8859-1"')
    assert read(SOURCE, saved(content, encoding=real)).turns[0].author == "Muñoz"


def test_a_padded_soft_break_joins_its_lines(saved):
    content = mail("Un caf= \n=C3=A9, x =3D \n2", Content_Transfer_Encoding="quoted-printable")
    assert read(SOURCE, saved(content)).texts == ["Un café, x = \n2"]


def test_flowed_lines_join(saved):
    content = mail("One \nline.\n >3 is mine\n> old \n> words\n-- \nAna", Content_Type="text/plain; format=flowed")
    assert read(SOURCE, saved(content)).texts == ["One line.\n >3 is mine"]


@pytest.mark.parametrize(
    "rest",
    [
        "On Tue, Mar 5, 2024 at 9:02\u202fAM Owen <\no@x.org> wrote:\n\n> old",
        "Le 5 mars 2024 à 09:02, Owen a écrit\xa0:\n> old",
        "Am 05.03.2024 um 09:02 schrieb Owen <o@x.org>:\n> old",
        "Op 5 mrt. 2024 om 09:02 schreef Owen:\n> old",
        "Em ter., 5 de mar. de 2024 às 09:02, Owen\n<o@x.org> escreveu:\n> old",
        "Den tis 5 mars 2024 kl 09:02 skrev Owen:\n> old",
        "Owen Baptiste wrote:\n> old",
        "On\xa05\xa0May\xa02024,\xa0Owen\xa0wrote:\n> old",
        "    On Tuesday, March 5, 2024, 09:02 AM, Owen <o@x.org> wrote:\n\n old",
        "-----Original Message-----\nFrom: Owen\nSent: Tuesday\n\nold",
        "________________\nVon: Owen\nGesendet: Dienstag\nAn: Ana\n\nold",
        "De\xa0: Owen\nEnvoyé\xa0: mardi\n\nold",
        "*From:* Owen\n*Date:* Tuesday\n*To:* Ana;\nPriya\n*Subject:* Lease\n\nold",
        "---- On Tue, 05 Mar 2024 09:02:50 +0530 o@x.org wrote ----\n\nold",
        "On Tue, 05 Mar 2024 09:02:43 -0200 Owen <o@x.org> wrote\n\nold",
        "ti 5. maalisk. 2024 klo 9.02 Owen\n<o@x.org> kirjoitti:\n\nold",
        "вт, 5 мар. 2024\u202fг. в 09:02, Owen <o@x.org>:\n\nold",
        "Owen <o@x.org> 于2024年3月5日周二 09:02写道：\n\n> old",
        "2024년 3월 5일 (화) 오전 9:02, Owen <o@x.org>님이 작성:\n\n> old",
        "Date: Tuesday\nSubject: Lease\nFrom: o@x.org\nTo: a@x.org\n\nold",
        "-------- Alkuperäinen viesti --------\nFrom: Owen\nSent: Tuesday\n\nold",
        "-- \nAna Ruiz\nFernworks",
        "Sent from my iPhone",
    ],
)
def test_quotes_and_signatures_are_dropped(saved, rest):
    assert read(SOURCE, saved(mail(f"Yes.\n\n{rest}"))).texts == ["Yes."]


@pytest.mark.parametrize(
    "body",
    [
        "On 5 May the landlord wrote:\nno pets.",
        "From: Madrid\nTo: Lisbon\nDate: 5 May",
        "Sent from my phone, so the figures are rough.",
        "Options\n--\nA or B",
        "Date: 5 May\nFrom: Madrid\nTo: Lisbon",
        "Meeting 5 May 2024 at 10:00 with o@x.org:\nbring the lease.",
        "On 5 May 2024 at 10:00 o@x.org wrote\nto say no.",
        "- On 5 May 2024 at 10:00 Owen wrote:\n- We signed.",
    ],
)
def test_own_words_that_resemble_them_are_kept(saved, body):
    assert read(SOURCE, saved(mail(body))).texts == [body]


def test_words_above_between_and_below_quotes_are_kept(saved):
    body = "On 5 May 2024 we sign.\nOn 4 May 2024, Owen wrote:\n> when?\nAt nine.\n> where?\n\nHere."
    assert read(SOURCE, saved(mail(body))).texts == ["On 5 May 2024 we sign.\n\nAt nine.\n\nHere."]


def test_a_sentence_directly_above_an_attribution_is_kept(saved):
    body = "On 5 May 2024 at 9:30 we sign.\nOwen Baptiste wrote:\n> when?"
    assert read(SOURCE, saved(mail(body))).texts == ["On 5 May 2024 at 9:30 we sign."]


@pytest.mark.parametrize(
    "block",
    [
        "---------- Forwarded message ---------\nFrom: Owen <o@x.org>\nDate: Tuesday\n\nNo pets.",
        "Begin forwarded message:\n\n> From: Owen <o@x.org>\n> Date: Tuesday\n>\n> No pets.",
        "________________\nFrom: Owen <o@x.org>\nSent: Tuesday\n\nNo pets.",
    ],
)
def test_a_forwarded_block_is_kept_but_not_credited_to_the_forwarder(saved, block):
    own, forwarded = read(SOURCE, saved(mail(f"See this.\n\n{block}", Subject="Fwd: Lease"))).turns
    assert (own.text, forwarded.author, forwarded.meta["forwarded_from"]) == ("See this.", None, "Owen <o@x.org>")
    assert forwarded.text.endswith("\nNo pets.")


@pytest.mark.parametrize(
    ("quote", "text"),
    [
        ('<div class="gmail_quote">old</div>', "Yes."),
        ('<div class="gmail_quote">On 5 May, Owen wrote:<blockquote>old</blockquote>Nine.</div>', "Yes.\n\nNine."),
        ("<hr><div><b>From:</b> Owen<br><b>Sent:</b> Tuesday</div><p>old</p>", "Yes."),
    ],
)
def test_html_is_used_when_the_plain_part_is_empty(saved, quote, text):
    content = multipart("alternative", "\n", f"Content-Type: text/html\n\n<div>Yes.</div>{quote}")
    assert read(SOURCE, saved(content)).texts == [text]


def test_attachments_are_not_words(saved):
    content = multipart(
        "mixed",
        "\nSee attached.",
        "Content-Disposition: attachment; filename*=UTF-8''caf%C3%A9.txt\n\nsecret",
        'Content-Type: image/png; name="niño.png"\n\n123',
        "Content-Type: message/rfc822\n\n" + mail("inner"),
    )
    reading = read(SOURCE, saved(content))
    assert reading.texts == ["See attached."]
    assert [turn.text for turn in reading.of_kind("attachment")] == ["café.txt", "niño.png", "message/rfc822"]


def test_a_cut_off_mail_is_named_by_its_line(saved):
    reading = read(SOURCE, saved(mbox(mail()) + SEPARATOR + "From: Ow"))
    assert (reading.texts, [problem.line for problem in reading.problems]) == (["Hello"], [9])


def test_an_mbox_is_not_held_in_memory(saved):
    attached = mail(("x" * 20_000 + "\n") * 5, Content_Type="image/png")
    file = saved(mbox(*(attached.replace("<1@x>", f"<{number}@x>") for number in range(100))))
    read(SOURCE, saved(mail(), "warm.eml"))
    tracemalloc.start()
    try:
        assert len(read(SOURCE, file).turns) == 100
        assert tracemalloc.get_traced_memory()[1] < file.size / 3
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "text",
    [
        "From the start, we knew.\nNote: this is prose.",
        "From: Ana\nTo: the board\nDate: 6 May\n\nA memo.",
        "From 1a2b3c Mon Sep 17 00:00:00 2001\nFrom: Ana <a@x.org>\nSubject: [PATCH] Fix\n",
    ],
)
def test_other_text_is_not_mail(saved, text):
    assert not SOURCE.recognise(saved(text))


@pytest.mark.parametrize(("start", "name"), [("!BDN", "a.pst"), ("\xd0\xcf\x11\xe0", "a.msg")])
def test_outlook_files_are_refused(saved, start, name):
    with pytest.raises(NotAConversation, match=name[1:]):
        SOURCE.recognise(saved(start, name, "latin-1"))


@needs_public
def test_each_client_s_reply_keeps_only_its_own_word():
    assert {tuple(read(SOURCE, path).texts) for path in (PUBLIC / "email").iterdir()} == {("Hello",)}
