from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from quoth.core.errors import InvalidInput
from quoth.search.dates import parse_bound, read_dates

BERLIN = ZoneInfo("Europe/Berlin")
NOW = datetime(2025, 6, 18, 15, 30, tzinfo=BERLIN)  # a Wednesday

# The first and the last day, with texts that mean them.
READINGS = {
    "2025-06-18": "hoy|today|heute|¿Qué hice hoy?|aujourd’hui|hoje|oggi|vandaag|сегодня|اليوم|היום|今天|今日は|오늘",
    "2025-06-17": "Yesterday's call|gestern|¿Qué dije ayer?|Qu'ai-je fait hier ?|ontem|ieri|gisteren|вчера|أَمْس|"
    "ayer|almuerzo equipo ayer|hier|réunion hier|"
    "ואתמול|昨天|昨日の会議|어제는|last Tuesday|on Tuesday|letzten Dienstag|el martes pasado|mardi dernier|"
    "в прошлый вторник|ביום שלישי|يوم الثلاثاء|周二|지난 화요일|terça-feira|martedì scorso|afgelopen dinsdag",
    "2025-06-16": "the day before yesterday|vorgestern|anteayer|avant-hier|前天|一昨日は|그저께|two days ago|قبل يومين|"
    "一昨日|לפני יומיים|hace dos días|il y a 2 jours|há dois dias|due giorni fa|два дня назад|两天前|2日前に|이틀 전",
    "2024-03-01 2024-03-31": "2024-03|lunch 2024-03|03/2024",
    "2025-06-19": "tomorrow|Was ist morgen?|¿Qué hay mañana?|завтра|明天|next Thursday|a day from now",
    "2025-06-11": "last Wednesday|Wednesday last week|上周三|先週の水曜日|지난주 수요일",
    "2025-06-09 2025-06-15": "What kept me busy last week?|letzte Woche|la semana pasada|la semaine dernière|"
    "na semana passada|la settimana scorsa|wat deed ik vorige week|на прошлой неделе|我上周做了什么|先週|지난주에",
    "2025-06-08 2025-06-14": "الأسبوع الماضي|בשבוע שעבר",
    "2025-06-14 2025-06-15": "last weekend|over the weekend|letztes Wochenende|上周末|지난 주말",
    "2025-05-01 2025-05-31": "last month|in May|in may?|May 2025|last May|im Mai|en mayo|en mai|в мае|上个月|先月|五月",
    "2024-01-01 2024-12-31": "last year|in 2024|im Jahr 2024|en 2024|nel 2024|в 2024 году|去年|2024年|작년|ב-2024|"
    "في عام ٢٠٢٤",
    "2024-06-01 2024-08-31": "last summer|summer of 2024|letzten Sommer|прошлым летом|去年夏天|l'été dernier",
    "2024-12-01 2025-02-28": "last winter|this winter",
    "2025-06-01 2025-06-07": "2週間前|two weeks ago|a fortnight ago|vor zwei Wochen|2주 전|the first week of June",
    "2025-06-13 2025-06-16": "a few days ago|vor ein paar Tagen",
    "2025-06-15 2025-06-16": "a couple of days ago",
    "2025-06-11 2025-06-18": "the past 7 days|in the last week|in den letzten 7 Tagen|最近七天|за последние 7 дней",
    "2025-03-01 2025-03-10": "early March|Anfang März|a principios de marzo|début mars|в начале марта|3月初|3월 초",
    "2025-03-11 2025-03-20": "mid-March|3月中旬|Mitte Maerz",
    "2025-03-21 2025-03-31": "late March|三月底|the end of March",
    "2025-05-25 2025-05-31": "the last week of May",
    "2025-03-05": "on 5 March|March 5th|the fifth of March|on march 5|am 5. März|5 de marzo|5 марта|三月五日|3월 5일|"
    "5 במרץ|5 مارس|３月５日",
    "2024-03-05": "2024-03-05|2024-03-05T14:02:00Z|March 5, 2024|5th of March, 2024|05.03.2024|2024/3/5|5-Mar-2024|"
    "2024年3月5日|le 5 mars 2024|5 de março de 2024|Tuesday, March 5, 2024|5 March last year",
    "2024-03-25": "25/03/2024|3/25/2024|03/25/24",
    "2024-02-29": "on 29 February",
    "2024-04-01 2024-06-30": "Q2 2024|the second quarter of 2024|2024年第二季度|2024년 2분기",
    "2025-01-01 2025-06-30": "上半年|2025年上半年|the first half of 2025",
    "2025-03-01 2025-05-31": "between March and May|from March to May|3月至5月|von März bis Mai|с марта по май|"
    "3月から5月まで|3월부터 5월까지|entre marzo y mayo|2025年3月到5月|بين مارس ومايو",
    "2023-11-01 2024-02-29": "from November to February 2024|from November 2023 to February",
    "2025-05-03 2025-05-07": "May 3-7|from 3 to 7 May|between 3 and 7 May|5月3日至7日|vom 3. bis 7. Mai",
    "2025-03-15": "on 3/15|on 15/3|two days before 17 March|the day after March 14|the Saturday before March 20, 2025",
    "2025-03-08 2025-03-14": "the week before 15 March 2025|the week after March 7",
    "2025-03-08 2025-03-09": "the weekend before 2025-03-12",
    "2025-06-13": "on Friday before lunch|last Friday after work",
    "2025-06-23 2025-06-29": "next week|下周三个重点",
    "2025-05-27": "twenty-two days ago|twenty two days ago|двадцать два дня назад",
    "2024-12-03 2025-01-02": "half a year ago|six months ago",
    "2020-01-01 2025-06-18": "since 2020|منذ عام 2020|מאז שנת 2020",
    "2025-06-16 2025-06-20": "from Monday to Friday",
    "2025-03-01 2025-06-18": "since March|seit März|desde marzo|3月以来|3월부터|с марта",
}
NOT_DATES = (
    "May I ask?|we march on|I sat in the sun|April said hello to June|I count on April|in April's house|"
    "after June left|this may be|step 3 may fail|the box it is in may vary|I gave April 5 dollars|version 2.1.24|"
    "version 2.1.2024|PyCharm 2024.1.2|port 2024|in 2000 words|add 1/2 cup|10.0.0.1|CVE-2024-1234|date.today()|"
    "get_today|logs/2024-03-05.txt|30 February 2024|2024-13-45|every Tuesday|the last week of school|in Spring Boot|"
    "Ich bin hier|ik ben hier|Guten Morgen|por la mañana|non ci vado mai|a trip to Mars|hold the mayo|Marco and Julio|"
    "real estate|il a été là|Rio de Janeiro|среда разработки|马上周转|如今天下|每周三次|三个月|오늘날|다음 주제|"
    "Chris Hoy won|the 2011-12 season|INV-2024-03|shot at 1/2000|guten morgen|"
    "Q1: why?|it is on 24/7|the day before the party|第5年后|много лет назад|1.5 years ago"
)


def days(span):
    first, last = span.start.date(), (span.end - timedelta(seconds=1)).date()
    return str(first) if first == last else f"{first} {last}"


def only(text, now=NOW):
    (span,) = read_dates(text, now)
    return span


@pytest.mark.parametrize(
    ("text", "meant"), [(text, meant) for meant, texts in READINGS.items() for text in texts.split("|")]
)
def test_a_phrase_gives_its_days(text, meant):
    assert [days(span) for span in read_dates(text, NOW)] == [meant]


@pytest.mark.parametrize("text", NOT_DATES.split("|"))
def test_a_look_alike_is_no_date(text):
    assert read_dates(text, NOW) == []


def test_parts_of_days():
    night, morning = read_dates("last night and this morning", NOW)
    assert (night.start.day, night.start.hour, night.end.day, night.end.hour) == (17, 18, 18, 6)
    assert (morning.start.hour, morning.end.day, morning.end.hour) == (0, 18, 12)


def test_places_are_those_of_the_original_text():
    text = "İİ ﬁne 😀!\nWe met in Ma\u0308rz 2024, not since last week"
    assert [text[slice(*span.at)] for span in read_dates(text, NOW)] == ["Ma\u0308rz 2024", "since last week"]


def test_an_ambiguous_numeric_date_gives_both_readings():
    assert [days(span) for span in read_dates("03/04/2024", NOW)] == ["2024-04-03", "2024-03-04"]
    assert days(only("from 03/04/2024 to 25/04/2024")) == "2024-04-03 2024-04-25"


def test_before_and_after_are_open_and_can_be_padded():
    before, after = only("before March 2024"), only("after March 2024")
    assert (before.end, after.start) == (datetime(2024, 3, 1, tzinfo=BERLIN), datetime(2024, 4, 1, tzinfo=BERLIN))
    assert (before.start - timedelta(days=7)).year < 1000 < 3000 < (after.end + timedelta(days=7)).year


@pytest.mark.parametrize(
    ("text", "recurring", "relative"),
    [("in March", True, True), ("March 2024", False, False), ("last March", False, True), ("since 2020", False, True)],
)
def test_flags(text, recurring, relative):
    assert (only(text).recurring, only(text).relative) == (recurring, relative)


def test_a_recurring_span_is_the_latest_begun_and_gives_other_years():
    assert days(only("in July")) == "2024-07-01 2024-07-31"
    assert days(only("in February").in_year(2024)) == "2024-02-01 2024-02-29"
    assert days(only("from November to January").in_year(2020)) == "2020-11-01 2021-01-31"
    for year in (2023, -5, 10**30):
        missing = only("29 February").in_year(year)
        assert missing.start == missing.end


@pytest.mark.parametrize(
    ("zone", "day", "hours"),
    [("Europe/Berlin", "2025-03-30", 23), ("Europe/Berlin", "2024-10-27", 25), ("America/Sao_Paulo", "2018-11-04", 23)],
)
def test_a_day_is_right_across_a_clock_change(zone, day, hours):
    span = only(day, NOW.astimezone(ZoneInfo(zone)))
    assert (days(span), span.end.timestamp() - span.start.timestamp()) == (day, hours * 3600)


def test_seasons_follow_the_hemisphere():
    assert days(only("last summer", NOW.astimezone(ZoneInfo("Australia/Sydney")))) == "2024-12-01 2025-02-28"


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("2024-03-05", "2024-03-05T00:00+01:00"),
        ("2024-03-05 14:02", "2024-03-05T14:02+01:00"),
        ("2024-03-05T14:02Z", "2024-03-05T15:02+01:00"),
        ("2024-03", "2024-03-01T00:00+01:00"),
        ("2024", "2024-01-01T00:00+01:00"),
        (" may ", "2025-05-01T00:00+02:00"),
        ("hier", "2025-06-17T00:00+02:00"),
        ("上周", "2025-06-09T00:00+02:00"),
    ],
)
def test_a_bound_is_the_start_of_its_span(text, start):
    assert parse_bound(text, NOW).isoformat(timespec="minutes") == start


@pytest.mark.parametrize("text", ["", "soon", "03/04/2024", "2024-02-30", "yesterday or so", "before March"])
def test_a_bad_bound_names_the_accepted_forms(text):
    with pytest.raises(InvalidInput, match="ISO date"):
        parse_bound(text, NOW)


PIECES = sorted({word for texts in READINGS.values() for text in texts.split("|") for word in (text, *text.split())})


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.lists(st.sampled_from([*PIECES, "9" * 5000, "\ud800", "²", "000"]) | st.text(max_size=3), max_size=6),
    st.sampled_from(["", " "]),
    st.sampled_from([NOW, datetime.min.replace(tzinfo=BERLIN), datetime.max.replace(tzinfo=UTC)]),
)
def test_any_text_at_any_time_gives_sound_spans(pieces, gap, now):
    text = gap.join(pieces)
    for span in read_dates(text, now):
        assert span.start < span.end
        assert 0 <= span.at[0] < span.at[1] <= len(text)
