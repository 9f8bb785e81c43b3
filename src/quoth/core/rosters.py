"""Groups' rosters and aliases, as a full export carries them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

State = Literal["spoke", "joined", "left", "assistant", "erased"]


@dataclass(frozen=True, kw_only=True)
class Membership:
    """One member of one live conversation. A member has an id, a name or both."""

    space: str
    conversation: str
    conversation_ref: str | None
    trashed: bool
    id: str | None
    name: str | None
    named_at: datetime | None
    role: str | None
    state: State
    # When the platform last reported the state and the role.
    state_at: datetime | None
    active_at: datetime | None


@dataclass(frozen=True, kw_only=True)
class Alias:
    """A second id of the member `id`."""

    space: str
    alias: str
    id: str
