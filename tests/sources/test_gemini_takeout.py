import json

import pytest
from support.assistants import write
from support.sources import read

from quoth.sources.gemini_takeout import SOURCE


def cell(title, time, reply="", chat="0a1b", product="Gemini Apps"):
    content = '<div class="content-cell mdl-cell mdl-typography--body-1">'
    return (
        f'<div class="outer-cell mdl-cell"><div class="header-cell">'
        f'<p class="mdl-typography--title">{product}<br></p></div>'
        f"{content}{title}<br>{time}<br>{reply}<br></div>{content}</div>"
        f'{content}Details: <a href="https://gemini.google.com/app/{chat}">Link</a></div></div>'
    )


def page(folder, *cells):
    return write(folder / "MyActivity.html", f"<html><style>{'a{b:c}' * 24_000}</style><body>{''.join(cells)}</body>")


def record(title, time, reply=None, chat="0a1b"):
    details = [{"url": f"https://gemini.google.com/app/{chat}"}] if chat else []
    found = {"header": "Gemini Apps", "title": title, "time": f"2026-08-08T{time}.250Z", "details": details}
    return found | ({"safeHtmlItem": [{"html": reply}]} if reply else {})


def test_html_and_json_give_the_same_conversations(tmp_path, quoth):
    prompt = "Is 1 < 2?\n  Aug 8, 2026, 1:00:00 PM CEST"
    cells = [
        cell("Prompted\xa0And sugar?", "Aug 8, 2026, 6:41:00\u202fPM CEST", "<p>600&nbsp;g</p>"),
        cell("Gave feedback: good", "Aug 8, 2026, 6:40:30 PM CEST"),
        cell("Created Gemini Canvas titled Jelly", "Aug 8, 2026, 6:40:25 PM CEST", "<p>A page</p>"),
        cell("Searched for Gemini", "Aug 8, 2026, 6:40:20 PM CEST", product="Search"),
        cell("Prompted " + prompt.replace("<", "&lt;"), "Aug 8, 2026, 10:10:00 PM GMT+05:30", chat="ff"),
        cell(
            'Prompted Quince?<br>Attached 1 file.<br>- <a href="a-1.png">a.png</a>',
            "8 Aug 2026, 18:39:27 CEST",
            "<p>Yes</p>",
        ),
    ]
    folder = page(tmp_path / "Takeout" / "My Activity" / "Gemini Apps", *cells).parent
    write(folder / "notes-1.txt", "User: Hello\n\nAssistant: Hello\n")
    quoth("import", tmp_path / "Takeout")
    assert [(each["conversation"], each["time"][11:19], each["text"]) for each in quoth.records()] == [
        ("0a1b", "16:39:27", "Quince?"),
        ("0a1b", "16:39:27", "a.png"),
        ("0a1b", "16:39:27", "Yes"),
        ("0a1b", "16:41:00", "And sugar?"),
        ("0a1b", "16:41:00", "600 g"),
        ("ff", "16:40:00", prompt),
    ]
    records = [
        record("Prompted And sugar?", "16:41:00", "<p>600 g</p>", None),
        record(f"Prompted {prompt}", "16:40:00", chat="ff"),
    ]
    again = quoth.json("import", write(tmp_path / "MyActivity.json", json.dumps(records)))
    assert (again["added"], again["edited"], again["known"]) == (0, 0, 3)


def test_a_zone_with_several_meanings_needs_the_time_zone(tmp_path, quoth):
    path = page(tmp_path, cell("Prompted Hello", "Aug 8, 2026, 6:39:27 PM IST"))
    assert "--timezone" in quoth("import", path, status=2).err
    quoth("import", path, "--timezone", "Asia/Kolkata")
    assert quoth.records()[0]["time"] == "2026-08-08T13:09:27Z"


@pytest.mark.parametrize("verb", ["Eingegebener Prompt: ", "Hiciste la petición ", "送信したメッセージ: "])
def test_another_languages_word_for_prompted_is_learnt(tmp_path, verb):
    records = [record(verb + text, f"10:00:0{at}", "<p>Ja</p>") for at, text in enumerate(["Eins", "Zwei", "Drei"])]
    reading = read(SOURCE, write(tmp_path / "a.json", json.dumps([*records, record("Feedback", "11:00:00")])))
    assert reading.texts[::2] == ["Eins", "Zwei", "Drei"] and len(reading.omitted) == 1
