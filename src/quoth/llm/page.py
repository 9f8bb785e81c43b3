"""Messages in pages that each fit one request."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import tzinfo

from quoth.core.records import Message
from quoth.render.plain import label, quarters
from quoth.render.prompts import turn_parts
from quoth.store import Store
from quoth.store.messages import END

_BATCH = 500


@dataclass(frozen=True)
class Page:
    """Consecutive messages of one session."""

    messages: tuple[Message, ...]
    # One `<turn>` for each, masked and escaped.
    text: str

    @property
    def name(self) -> str:
        first, last = self.messages[0], self.messages[-1]
        return f"{label(first.title)}, {first.ref}" + (f" to {last.ref}" if last is not first else "")

    def cited(self, id: str | int) -> Message | None:
        """The message that a model names by its ref or its number, or None if it is not on this page."""
        if isinstance(id, int):
            return self.messages[id - 1] if 1 <= id <= len(self.messages) else None
        return next((each for each in self.messages if each.ref == id), None)


def messages_of(store: Store, space_id: int, conversation_id: int) -> Iterator[Message]:
    """A whole conversation in order, read in batches, so that no snapshot is held between them."""
    start = -END
    while True:
        with store.snapshot():
            batch = store.messages.forward(space_id, conversation_id, _BATCH, start)
            last = store.messages.place(space_id, batch[-1].ref) if batch else None
        if last is None:
            return
        yield from batch
        start = last.position + 1


def pages(
    messages: Iterable[Message], room: int, zone: tzinfo, *, numbered: bool = False, cut: bool = False
) -> Iterator[Page]:
    """Pages of at most `room` tokens. Each session starts a new one, so new sessions leave old pages the same.

    A message that is longer than a page continues on the next ones, or with `cut` is shown by its start only.
    With `numbered`, turns have `n="1"` and so on in place of their refs, which small models copy badly.
    """
    held: list[Message] = []
    lines: list[str] = []
    left = 4 * room
    for message in messages:
        for part in turn_parts(message, 4 * room, zone, numbered):
            line = part(len(held) + 1)
            if held and (quarters(line) > left or held[-1] is message or held[-1].session_ref != message.session_ref):
                yield Page(tuple(held), "".join(lines))
                held, lines, left, line = [], [], 4 * room, part(1)
            held.append(message)
            lines.append(line)
            left -= quarters(line)
            if cut:
                break
    if held:
        yield Page(tuple(held), "".join(lines))
