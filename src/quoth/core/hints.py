"""Type hints that resolve at run time, for types whose modules a hook or a search must not pay to load."""

from importlib import import_module
from typing import Any


class LazyModule:
    """Stands for a package in quoted annotations. A dotted name imports its module when a framework evaluates it.

    if TYPE_CHECKING:
        import quoth.core.notes
    else:
        quoth = LazyModule("quoth")

    def read() -> "quoth.core.notes.Note": ...
    """

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(import_module(self._name), name) if name[0].isupper() else LazyModule(f"{self._name}.{name}")
