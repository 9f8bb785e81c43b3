"""The time of day, as people's regions write it."""

import re
from datetime import time
from functools import lru_cache

# A pattern to build on, with no groups. `\d` takes the digits of any script, and `\s` the no-break spaces.
CLOCK = r"\d{1,2}(?:[:.]|\s?h\s?)\d\d(?:[:.]\d\d)?"

_FIGURES = re.compile(r"\d+")
_CLOCK_AMONG_WORDS = re.compile(rf"(\D*)({CLOCK})(\D*)")
_NOT_A_LETTER = re.compile(r"[\s.,'\"\u05f4\u060c\u200c-\u200f]")

# Each part of the day by the hour at which its twelve hours start. Words are lower case, without spaces and dots.
_PARTS_OF_THE_DAY = {
    0: "am vorm vormittags morgens inthemorning delamañana delamadrugada damanhã damadrugada fm ap dop de öö sa pg "
    "πμ дп 上午 早上 清晨 凌晨 午前 오전 새벽 ص قظ לפנהצ पूर्वाह्न सुबह",
    6: "mittags noon delmediodía meio-dia 中午",
    12: "pm nachm nachmittags abends intheafternoon intheevening delatarde datarde em ip odp du ös ch ptg "
    "μμ пп 下午 傍晚 午後 오후 저녁 م بظ אחהצ अपराह्न दोपहर शाम",
    18: "nachts atnight midnight delanoche danoite meia-noite 晚上 午夜 밤 रात",
}
_FIRST_HOUR = {word: hour for hour, words in _PARTS_OF_THE_DAY.items() for word in words.split()}
# "At" and "o'clock", and the word for "year" or the era that ends some regions' dates.
_FILLERS = re.compile(
    "|at|um|uhr|à|às|alas|ales|alle|ore|om|uur|kl|klo|o|v|в|о|г|гв|ч|h|hs|hrs|pukul|lúc|saat|be|น|เวลา"
)


def read_clock(text: str) -> time | None:
    """`18:05`, `18.05.09`, `6:05 p. m.`, `下午6:05`. None if it is impossible, or an unknown word could move it."""
    match = _CLOCK_AMONG_WORDS.fullmatch(text)
    if not match:
        return None
    hour, minute, second, *_ = [*map(int, _FIGURES.findall(match[2])), 0]
    if hour > 23 or minute > 59 or second > 59:
        return None
    for word in filter(None, (_meaningful(match[1]), _meaningful(match[3]))):
        if word in _FIRST_HOUR:
            first = _FIRST_HOUR[word]
            moved = (first + (hour - first) % 12) % 24
            # Some regions count from 0 after noon, but no morning has an hour above 12.
            return time(moved, minute, second) if hour <= 12 or moved == hour else None
        if 1 <= hour <= 12:
            return None
    return time(hour, minute, second)


@lru_cache(maxsize=64)
def _meaningful(words: str) -> str:
    word = _NOT_A_LETTER.sub("", words).lower()
    return "" if _FILLERS.fullmatch(word) else word
