"""The ids that our readers make from a message's words, where the source has none. No marker may keep one."""

import re

# What an id begins with that took the place of one of these.
STAND_IN = "stand-in-"
_MADE_FROM_TEXT = {
    "claude-code": r"[0-9a-f]{16}(#.*)?",
    "codex": r".*",
    "cursor": rf"[0-9a-f]{{16}}-\d.*|#call.*|/.*|{STAND_IN}.*",
    "email": r"[0-9a-f]{20}(#.*)?",
    "linkedin": r"[0-9a-f]{20}(#.*)?",
    "signal": r"\d+-[0-9a-f]*-[0-9a-f]{20}",
}


def is_made_from_text(source: str, id: str) -> bool:
    return source in _MADE_FROM_TEXT and bool(re.fullmatch(_MADE_FROM_TEXT[source], id, re.DOTALL))
