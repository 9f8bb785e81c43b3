from datetime import date, time

import pytest

from quoth.core.errors import Unreadable
from quoth.sources.tools.dates import decide_order, read_clock, read_date


def order_of(dates, given=None):
    return decide_order(enumerate(dates.split(), 1), given)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("18:05", "18:05"),
        ("18.05.09", "18:05:09"),
        ("18 h 05", "18:05"),
        ("6:05\u202fPM", "18:05"),
        ("6:05\u00a0p.\u00a0m.", "18:05"),
        ("12:05 am", "00:05"),
        ("12:05 PM", "12:05"),
        ("00:08 a. m.", "00:08"),
        ("18:05 pm", "18:05"),
        ("下午6:05", "18:05"),
        ("凌晨12:30", "00:30"),
        ("中午12:30", "12:30"),
        ("晚上11:30", "23:30"),
        ("午後0:15", "12:15"),
        ("오전 6:05", "06:05"),
        ("، ٦:٠٥ م", "18:05"),
        ("1:10 nachts", "01:10"),
        ("klo 6.05", "06:05"),
        ("xyz 18:05", "18:05"),
    ],
)
def test_clocks(text, expected):
    assert read_clock(text) == time.fromisoformat(expected)


@pytest.mark.parametrize("text", ["24:00", "9:60", "9:15:61", "18:05 AM", "6:05 xm", "soon", ""])
def test_a_clock_that_is_impossible_or_could_mean_two_hours_is_not_read(text):
    assert read_clock(text) is None


@pytest.mark.parametrize(
    ("text", "order"),
    [
        ("3/14/24", "mdy"),
        ("14.03.24", "dmy"),
        ("14. 3. 2024", "dmy"),
        ("2024/3/14", "dmy"),
        ("24. 3. 14", "ymd"),
        ("١٤\u200f/٣\u200f/٢٠٢٤", "dmy"),
        ("14/3/2567", "dmy"),
    ],
)
def test_dates(text, order):
    assert read_date(text, order) == date(2024, 3, 14)


@pytest.mark.parametrize("text", ["31/02/2024", "00/01/2024", "1/2/202", "1/2/9999", "1/2"])
def test_impossible_dates(text):
    assert read_date(text, "dmy") is None


@pytest.mark.parametrize(
    ("dates", "expected"),
    [
        ("01/02/24 13/02/24", "dmy"),
        ("01/02/24 02/13/24", "mdy"),
        ("2024-01-02", "ymd"),
        ("11/03/24 02/04/24", "dmy"),
        ("03/11/24 04/02/24", "mdy"),
        ("05/03/24 04/03/24 06/03/24", "dmy"),
        ("04/04/24 05/05/24", "dmy"),
        ("24-03-27 24-03-28 24-04-02", "ymd"),
        ("14/03/24 15/03/24 03/16/24 99/99/99", "dmy"),
    ],
)
def test_order_comes_from_the_whole_file(dates, expected):
    assert order_of(dates) == expected


@pytest.mark.parametrize("dates", ["03/04/24", "03/04/24 05/04/24", "03/04/24 45/45/24", "05/06/24 01/02/24"])
def test_an_unsettled_order_is_refused_until_it_is_given(dates):
    with pytest.raises(Unreadable, match="--date-order"):
        order_of(dates)
    assert order_of(dates, "mdy") == "mdy"


def test_a_contradicted_order_is_refused_with_the_line():
    with pytest.raises(Unreadable, match="13/02/24 on line 2 contradicts --date-order mdy"):
        order_of("01/02/24 13/02/24", "mdy")
