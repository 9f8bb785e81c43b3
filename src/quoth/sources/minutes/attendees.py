"""Who was there, and which of them a label such as `Ana` or `AR` means."""

import re
from collections import defaultdict

from quoth.sources.tools.speakers import is_topic, looks_like_name, without_asides

_LONGEST_LIST = 20_000
_SEPARATOR = re.compile(r"(?:[,;\t]| and | & | und | et )(?![^()]{0,80}\))")
_LINK_TARGET = re.compile(r"\]\([^()]*\)")
_HANDLE = re.compile(r"(?<!\w)@([\w-]+)")
_INITIALS = re.compile(r"\(([A-Z]{2,4})\)")
_EXTRAS = re.compile(r" [-–—|/] | ?<| @")
_HONORIFICS = ("mr", "mrs", "ms", "dr", "prof", "cllr", "councillor", "rev")
_NOBODY = ("none", "n/a", "nil", "chair", "secretary", "treasurer", "phd", "jr")


def names_in(text: str) -> list[str]:
    return [name for entry in _entries(text) if (name := _name(entry))]


def _entries(text: str) -> list[str]:
    return _SEPARATOR.split(re.sub(r"[\[\]*\"]", "", _LINK_TARGET.sub("", text[:_LONGEST_LIST])))


def _name(entry: str) -> str | None:
    name = _EXTRAS.split(without_asides(entry).removeprefix("and "))[0].strip(" .@")
    plausible = looks_like_name(name) or (name.replace(" ", "").isalnum() and name.islower() and name.count(" ") < 2)
    return name if plausible and not is_topic(name) and _key(name) not in _NOBODY else None


def _key(label: str) -> str:
    return " ".join(without_asides(label).casefold().replace(".", "").lstrip("@").split())


class Attendees:
    def __init__(self) -> None:
        self.listed = False
        self._names: dict[str, str] = {}
        self._short: defaultdict[str, set[str]] = defaultdict(set)
        self._initials: defaultdict[str, set[str]] = defaultdict(set)
        self._stated: defaultdict[str, set[str]] = defaultdict(set)

    def add(self, text: str, is_list: bool) -> None:
        """Outside a list, what follows a comma is an employer, unless it is a full name too."""
        for number, entry in enumerate(_entries(text)):
            name = _name(entry)
            if name and (is_list or not number or " " in name):
                self._learn(name, entry)
                self.listed = True

    def add_officer(self, text: str) -> None:
        for entry in _entries(text):
            if (name := _name(entry)) and not self.fits(name):
                self._learn(name, entry)

    def fits(self, label: str) -> set[str]:
        """Everyone whom the label could mean."""
        key = _key(label)
        if key in self._names:
            return {self._names[key]}
        # "An" is a word and "AN" may be Ana Novak.
        by_initials = self._initials.get(key.replace(" ", "")) if without_asides(label).isupper() else None
        return self._stated.get(key) or self._short.get(key) or by_initials or set()

    def _learn(self, name: str, entry: str) -> None:
        if self._names.setdefault(_key(name), name) != name:
            return
        for stated in _HANDLE.findall(entry) + _INITIALS.findall(entry):
            self._stated[_key(stated)].add(name)
        words = [word for word in _key(name).split() if word not in _HONORIFICS] or [_key(name)]
        first, last = words[0], words[-1]
        titled = [f"{honorific} {last}" for honorific in _HONORIFICS]
        for short in (first, last, " ".join(words), f"{first} {last[:1]}", f"{first[:1]} {last}", *titled):
            self._short[short].add(name)
        for initials in ("".join(part[:1] for part in re.split("[ -]", " ".join(words))), first[:1] + last[:1]):
            self._initials[initials].add(name)
