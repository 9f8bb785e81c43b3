"""Forms that change stored values. A tab can be old, so only what was edited in it is saved.

Beside each field, a form carries a digest of the value that it showed (`ui.shown` in the templates).
"""

from collections.abc import Mapping
from hashlib import sha256

from quoth.context.escape import printable
from quoth.model.errors import InvalidInput
from quoth.web.visit import Visit


def digest(value: str) -> str:
    """Of a value as a form sends it back."""
    return sha256(value.replace("\r\n", "\n").strip().encode("utf-8", "surrogatepass")).hexdigest()[:16]


def is_edited(visit: Visit, name: str) -> bool:
    return name in visit.form and digest(visit.field(name)) != visit.field(f"shown.{name}")


def edits(visit: Visit, current: Mapping[str, str]) -> dict[str, str]:
    """The edited fields among those named. Raises InvalidInput if one would overwrite a value that was not shown."""
    edited = {name: visit.field(name) for name in current if is_edited(visit, name)}
    newer = [
        f"the {name.replace('_', ' ')} is now " + (f"“{printable(current[name])}”" if current[name] else "empty")
        for name, value in edited.items()
        if visit.field(f"shown.{name}") not in ("", digest(current[name])) and value != current[name]
    ]
    if newer:
        raise InvalidInput(
            f"Nothing was saved, because this changed after you opened the page: {'; '.join(newer)}."
            " Send the form again to replace it."
        )
    return edited
