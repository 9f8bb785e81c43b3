"""What the owner keeps out of the memory."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Exclusion:
    """A project, or one conversation, that is not captured."""

    kind: Literal["project", "conversation"]
    # The project's name, or the host's id of the conversation.
    name: str
    since: datetime
    # The refs of its conversations that were stored before, and are not in the trash.
    stored: tuple[str, ...] = ()
