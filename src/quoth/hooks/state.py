"""What one run of the hook has learnt and done so far."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from quoth.hooks.events import BORROWED_HOST, Event


class HookState:
    """The handlers write it on their thread, and the runner reads it when the time is up."""

    def __init__(self) -> None:
        self._options: dict[str, str] = {}
        # The host in whose settings the hook's line stands, where other hosts run those lines too.
        self.only_for: str | None = None
        self.event: Event | None = None
        # What to inject. It grows part by part, so that a slow part costs only itself.
        self.context = ""
        # The space in which a capture is under way.
        self.capturing: str | None = None
        # Whether a capture is due of which nothing on disk tells yet.
        self.owes_capture = False

    @property
    def space(self) -> str | None:
        return self._options.get("--space")

    @property
    def share(self) -> str | None:
        return self._options.get("--share")

    @property
    def names_home(self) -> bool:
        return "--home" in self._options

    @property
    def home(self) -> Path:
        if home := self._options.get("--home") or os.environ.get("QUOTH_HOME"):
            return Path(home).expanduser().absolute()
        from quoth.core.settings import default_home

        return default_home()

    def read_options(self, args: list[str]) -> str | None:
        """Return what is wrong with the options, if anything. Other words, but for a host's name, are ignored."""
        fault, words = None, iter(args)
        for word in words:
            name, has_value, value = word.partition("=")
            if name in ("--home", "--space", "--share"):
                self._options[name] = value if has_value else next(words, "")
                fault = fault if self._options[name] else f"The hook's option {name} has no value."
            elif word == BORROWED_HOST:
                self.only_for = word
            elif name.startswith("-") and name != "--json":
                fault = f"The hook has no option {name[:40]}."
        return fault

    @contextmanager
    def guard(self) -> Iterator[None]:
        """Log what goes wrong inside, and carry on."""
        try:
            yield
        except BaseException as error:
            from quoth.hooks.failures import reason_of

            self.log(reason_of(error))

    def log(self, reason: str) -> None:
        from quoth.hooks.failures import log_failure

        try:
            log_failure(self.home, f"{self.event.host} {self.event.name[:40]}" if self.event else "hook", reason)
        except Exception:
            with suppress(Exception):
                print(f"quoth: {reason}", file=sys.stderr, flush=True)
