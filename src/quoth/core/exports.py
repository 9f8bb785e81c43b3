"""The names that a package offers from its modules."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any


def lazy_exports(package: str, **modules: Sequence[str]) -> Callable[[str], Any]:
    """A package's `__getattr__`, which imports each module at the first use of one of its names.

    Python locks a module before it runs its package's `__init__`. If that imported the package's modules, two threads
    that enter through different ones would deadlock, and one would fail with an `ImportError`.
    """
    homes = {name: module for module, names in modules.items() for name in names}

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{homes[name]}"), name)

    return find
