"""Whether two chats without ids are one. A false merge cannot be undone, so weak evidence becomes a question."""

from enum import Enum
from typing import NamedTuple

from quoth.intake.overlap import Overlap

_SEVERAL = 3


class Kinship(Enum):
    SAME = "same"
    DOUBTFUL = "doubtful"
    OTHER = "other"


class Looks(NamedTuple):
    """What is known of a chat besides its messages."""

    title: str | None
    file_name: str | None
    senders: frozenset[str]

    @property
    def name(self) -> str | None:
        return self.title or self.file_name

    def resembles(self, other: "Looks") -> bool:
        shared = len(self.senders & other.senders)
        return self.name == other.name and 2 * shared > min(len(self.senders), len(other.senders))


def kinship(found: Overlap, ours: Looks, theirs: Looks) -> Kinship:
    same_title = ours.title is not None and ours.title == theirs.title
    other_title = None not in (ours.title, theirs.title) and not same_title
    shares_senders = bool(ours.senders & theirs.senders) or not (ours.senders and theirs.senders)
    if not found.is_convincing:
        # Each phone of a chat may have lost other messages.
        if found.timed and found.speakers > 1 and found.messages >= _SEVERAL and not other_title:
            return Kinship.SAME if same_title else Kinship.DOUBTFUL
        return Kinship.DOUBTFUL if ours.resembles(theirs) else Kinship.OTHER
    if same_title or (found.speakers > 1 and (shares_senders or found.messages >= _SEVERAL)):
        return Kinship.SAME
    identical = found.covers_incoming and found.covers_stored
    if identical and not other_title:
        return Kinship.SAME

    # One person wrote all that is shared, and people send the same words to several chats.
    if not shares_senders or (found.conflict and (other_title or found.timed)):
        return Kinship.OTHER
    two_direct_chats = len(ours.senders) == len(theirs.senders) == 2 and ours.senders != theirs.senders
    if other_title:
        return Kinship.OTHER if two_direct_chats else Kinship.DOUBTFUL
    return Kinship.DOUBTFUL if two_direct_chats and found.timed else Kinship.SAME
