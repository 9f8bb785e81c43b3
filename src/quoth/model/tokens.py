"""What is kept of a bearer token."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, kw_only=True)
class Token:
    """Access to one space for one agent. The secret itself is shown once, and not kept."""

    ref: str
    name: str
    space: str
    created: datetime | None
