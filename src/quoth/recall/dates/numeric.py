"""Dates and parts of dates that are written in digits."""

from quoth.recall.dates.tokens import pattern

_YEAR_FIRST = r"(\d{4})([-/.])(\d\d?)(?:\2(\d\d?)(?:t.*)?)?"
_YEAR_LAST = r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)"
_YEARS = range(1900, 2100)
_RANGES = {
    "day": range(1, 32),
    "day.late": range(13, 32),
    "until": range(1, 32),
    "month.number": range(1, 13),
    "count": range(1, 100),
}


def slots_of(token: str) -> list[str]:
    """The slots of a phrase that a token beginning with a digit can fill."""
    if token.isdecimal():
        if len(token) == 4:
            return ["year"] if int(token) in _YEARS else []
        if len(token) == 3:
            return ["count"]
        slots = [slot for slot, values in _RANGES.items() if len(token) < 3 and int(token) in values]
        return [*slots, "month.padded"] if len(token) == 2 and "month.number" in slots else slots
    if found := pattern(_YEAR_FIRST).fullmatch(token):
        year, mark, month, day = found.groups()
        if int(year) not in _YEARS:
            return []
        # 2011-12 may be a season, and 2024.1.2 a version.
        if not day:
            return ["date" if mark == "-" and int(month) != (int(year) + 1) % 100 else "date.doubtful"]
        return ["date.doubtful" if mark == "." and len(month + day) < 4 else "date"]
    if found := pattern(_YEAR_LAST).fullmatch(token):
        first, mark, second, year = found.groups()
        padded = len(first + second) == 4
        if len(year) == 4:
            return ["date"] if int(year) in _YEARS else []
        if padded or mark == "/":
            return ["date" if padded and mark == "/" else "date.doubtful"]
    return []


def fields_of(token: str, this_year: int, *, month_first: bool) -> dict[str, str]:
    """The year, month and day of a numeric date. With dots, the day always comes before the month."""
    if found := pattern(_YEAR_FIRST).fullmatch(token):
        year, _, month, day = found.groups()
        return {"year": year, "month": month} | ({"day": day} if day else {})
    day, mark, month, _, year = pattern("([-/.])").split(token)
    if month_first and mark != ".":
        day, month = month, day
    if len(year) == 2:
        horizon = this_year + 10
        year = str(horizon - (horizon - int(year)) % 100)
    return {"year": year, "month": month, "day": day}
