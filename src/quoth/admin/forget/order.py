"""A forget that is decided, and the journal that holds it until it is done."""

import json
import shutil
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

from quoth.core.files import FORGET_JOURNAL, private_folder, sync_folder, write_atomically
from quoth.core.forget import Needles, Phrase

# A shorter message may well be repeated by something that was not made from it.
_COPIED_LENGTH = 20


@dataclass(kw_only=True)
class ForgetOrder:
    """What to erase, by id. Carrying it out again changes nothing, and it never reaches a later message."""

    space: str
    # The record that the ids belong to, and the space's count of erasures before this one.
    identity: str = ""
    erasures: int = 0
    messages: list[int] = field(default_factory=list)
    # Replies that stay, and lose their copy of the words that they answer.
    quoting: list[int] = field(default_factory=list)
    conversations: list[int] = field(default_factory=list)
    handles: list[int] = field(default_factory=list)
    people: list[int] = field(default_factory=list)
    members: list[str] = field(default_factory=list)
    # The names of those people, after which their chats may be called.
    names: list[str] = field(default_factory=list)
    # A text that goes wherever it is in the space.
    phrase: str | None = None
    everything: bool = False
    # The words that go, each with the ref by which a note may cite it.
    said: list[tuple[str | None, str]] = field(default_factory=list)
    # Those of the refs whose notes have to stay hidden from coding agents.
    private: list[str] = field(default_factory=list)
    # No owner saw it. It leaves conversations and senders be, and notes from before this time.
    unattended_since: int | None = None

    @property
    def reaches_messages(self) -> bool:
        return bool(self.messages or self.quoting or self.handles or self.people or self.phrase or self.everything)

    @cached_property
    def named(self) -> Phrase:
        return Phrase(self.phrase)

    @cached_property
    def copies(self) -> Needles:
        return Needles(text for _, text in self.said if len(text) >= _COPIED_LENGTH)

    def holds(self, text: str) -> bool:
        return self.named.found_in(text) or self.copies.found_in(text)

    def write(self, home: Path) -> None:
        facts = {name: getattr(self, name) for name in self.__dataclass_fields__}
        write_atomically(private_folder(home / FORGET_JOURNAL) / "order.json", json.dumps(facts).encode())
        sync_folder(home)

    @classmethod
    def read(cls, home: Path) -> Self | None:
        """None if the journal was never written whole, in which case nothing was erased."""
        try:
            return cls(**json.loads((home / FORGET_JOURNAL / "order.json").read_bytes()))
        except (FileNotFoundError, NotADirectoryError, ValueError, TypeError):
            return None


def close_journal(home: Path) -> None:
    if (home / FORGET_JOURNAL).is_dir():
        shutil.rmtree(home / FORGET_JOURNAL)
        sync_folder(home)
