"""The room and the keywords of a session, from counting its words."""

import hashlib
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from quoth.text.keywords import WordCounts

# Raised when rooms or keywords are chosen or masked otherwise, so that the stored ones are derived again.
_VERSION = 3
GENERAL = "general"
# Words with a second everyday sense, such as "book", "train" and "script", are left out.
DEFAULT_ROOMS: Mapping[str, tuple[str, ...]] = {
    room: tuple(words.split())
    for room, words in {
        "code": "api bash branch bug cli code codebase commit compile compiler config css database debug deploy docker"
        " error file function git github html implementation java javascript json kernel lint linter linux merge"
        " programming python query refactor repo repository server sql sudo test typescript variable",
        "work": "agenda boss career client colleague coworker customer deadline employee employer hiring interview"
        " job manager marketing meeting office presentation roadmap stakeholder workplace",
        "money": "bank budget debt expense finance financial income insurance invest investment invoice loan money"
        " mortgage payment pension refund rent salary savings tax",
        "travel": "abroad accommodation airline airport destination ferry flight hostel hotel itinerary luggage"
        " passport sightseeing tourist travel trip vacation visa",
        "health": "dentist diet doctor exercise fitness gym health hospital injury medication medicine nutrition"
        " surgery symptom therapist therapy workout yoga",
        "home": "apartment bake baking bathroom bedroom cook decor dinner furniture garden groceries ingredient kitchen"
        " laundry meal recipe",
        "learning": "curriculum essay exam homework lecture lesson professor school semester student study teacher"
        " textbook thesis university",
    }.items()
}

# A default room needs so many of its keywords, a mention in so many characters, and such a lead over the next room.
_LEAST_KEYWORDS = 2
_CHARACTERS = 400
_LEAD = 2
# In a session of more messages than this, one stray keyword of the owner's own decides nothing.
_SHORT = 10


class RoomRules:
    """Keyword rules. A session goes to the room whose keywords it mentions most, and where in doubt to `general`."""

    def __init__(self, rules: Mapping[str, tuple[str, ...]] | None) -> None:
        self._is_default = rules is None
        chosen = DEFAULT_ROOMS if rules is None else rules
        self._rules = {room: [word.lower() for word in words] for room, words in chosen.items()}
        self.names = list(dict.fromkeys([*self._rules, GENERAL]))
        self.digest = hashlib.sha256(ascii((_VERSION, self._rules)).encode()).hexdigest()[:8]

    def describe(self, texts: list[str], names: Iterable[str]) -> tuple[str, list[str]]:
        """The room and the keywords of a session."""
        from quoth.text.keywords import WordCounts  # It loads the stemmer, which a hook that only stores must not.

        counts = WordCounts(texts)
        return self._room(counts, len(texts)), counts.keywords(names)

    def _room(self, counts: "WordCounts", messages: int) -> str:
        mentions = {room: [*filter(None, map(counts.mentions, words))] for room, words in self._rules.items()}
        room = max(mentions, key=lambda room: sum(mentions[room]), default=GENERAL)
        most, following, *_ = [*sorted(map(sum, mentions.values()), reverse=True), 0, 0]
        if self._is_default:
            needed = max(counts.characters / _CHARACTERS, _LEAD * following)
            is_sure = len(mentions[room]) >= _LEAST_KEYWORDS and most >= needed
        else:
            is_sure = most > (messages > _SHORT)
        return room if is_sure else GENERAL
