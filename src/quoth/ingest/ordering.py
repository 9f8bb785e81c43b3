"""The order in which an import's files are written, and the chats that only a human can place."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from quoth.core.records import Conversation
from quoth.ingest.alignment import UNMATCHED
from quoth.ingest.incoming import IncomingChat
from quoth.ingest.overlap import MatchVerdict, Overlap, judge_match, overlap, overlap_of_forms
from quoth.ingest.survey import Survey
from quoth.store import Store


@dataclass(frozen=True)
class AmbiguousChat:
    """A chat that may continue stored ones, or one in another file of this import."""

    incoming: IncomingChat
    file: str
    stored: dict[int, Conversation] = field(default_factory=dict)
    sibling: IncomingChat | None = None

    @property
    def finding(self) -> str:
        """The evidence, as a sentence for the human."""
        shared = max(self.incoming.doubtful.values(), default=0)
        other = "a chat in another file of this import" if self.sibling else "a stored chat"
        if shared:
            return f"{self.file} shares {shared:,} of its messages with {other}, which does not prove them one chat."
        return f"{self.file} has the title and senders of {other}, but shares no message with it."

    def __str__(self) -> str:
        refs = " or ".join(f"--into {each.ref}" for each in self.stored.values())
        into = "import that file first, then this one with --into" if self.sibling else f"pass {refs}"
        return f"{self.finding} If it continues that chat, {into}. If it is another chat, pass --new."


def arrange(store: Store, surveys: list[Survey]) -> tuple[list[Survey], list[AmbiguousChat]]:
    """Sort the files for writing: forms with ids first, a fork after its parent, a chat after one it overlaps."""
    namesakes: dict[tuple[str, str, str | None], list[tuple[IncomingChat, Survey]]] = {}
    for survey in surveys:
        for incoming in survey.chats:
            if incoming.anonymous and incoming.prints and survey.export.source.category == "chat":
                namesakes.setdefault((incoming.space, incoming.source, incoming.traits.name), []).append(
                    (incoming, survey)
                )
    rank: dict[Survey, int] = {}
    ambiguous_chats = []
    for group in namesakes.values():
        for number, (survey, ambiguous) in enumerate(_order_namesakes(store, group)):
            rank[survey] = max(number, rank.get(survey, 0))
            ambiguous_chats += [ambiguous] if ambiguous else []
    parents = {incoming.chat.id: incoming.chat.parent for survey in surveys for incoming in survey.chats}
    for survey in surveys:
        rank.setdefault(survey, max(_generation(incoming.chat.parent, parents) for incoming in survey.chats))
    return sorted(surveys, key=lambda survey: (_lacks_ids(survey), rank[survey])), ambiguous_chats


def _lacks_ids(survey: Survey) -> bool:
    return any((each.has_forms or each.lacks_names) and each.anonymous for each in survey.chats)


def _generation(parent: str | None, parents: dict[str | None, str | None]) -> int:
    """How many ancestors a fork has in this import."""
    line = set()
    while parent and parent in parents and parent not in line:
        line.add(parent)
        parent = parents[parent]
    return len(line)


def _order_namesakes(
    store: Store, group: list[tuple[IncomingChat, Survey]]
) -> Iterator[tuple[Survey, AmbiguousChat | None]]:
    """Chats of one name: first those that are stored, then each that overlaps an earlier one, then the rest."""
    placed = [incoming for incoming, _ in group if incoming.conversation_id]
    yield from ((survey, None) for incoming, survey in group if incoming.conversation_id)
    pending = [(incoming, survey) for incoming, survey in group if not incoming.conversation_id]
    compared = 0
    while pending:
        if compared < len(placed):
            earlier, compared = placed[compared], compared + 1
            for incoming, survey in [each for each in pending if _continues(each[0], earlier)]:
                pending.remove((incoming, survey))
                _count_repeats(incoming, placed)
                placed.append(incoming)
                yield survey, None
            continue
        incoming, survey = pending.pop(0)
        stored = {id: store.conversations.get(id) for id in incoming.doubtful}
        sibling = None if stored else next((each for each in placed if each.traits.resembles(incoming.traits)), None)
        placed.append(incoming)
        yield survey, AmbiguousChat(incoming, survey.summary.file, stored, sibling) if stored or sibling else None


def _continues(incoming: IncomingChat, earlier: IncomingChat) -> bool:
    """Whether a chat continues an earlier one of this import. If so, its `follows` is set."""
    if not (incoming.prints and earlier.prints and incoming.traits.senders & earlier.traits.senders):
        return False
    if judge_match(_overlap(incoming, earlier), incoming.traits, earlier.traits) is not MatchVerdict.SAME:
        return False
    incoming.follows = earlier
    return True


def _overlap(incoming: IncomingChat, earlier: IncomingChat) -> Overlap:
    assert incoming.prints and earlier.prints
    return (overlap_of_forms if incoming.has_forms else overlap)(incoming.prints, earlier.prints)


def _count_repeats(incoming: IncomingChat, placed: list[IncomingChat]) -> None:
    """For a dry run: the messages that earlier files of this import will have stored."""
    assert incoming.prints
    repeated: set[int] = set()
    for earlier in placed:
        if earlier.prints and (found := _overlap(incoming, earlier)).is_convincing:
            repeated.update(index for index, place in enumerate(found.matches) if place != UNMATCHED)
    senders = {stats.name: stats for stats in incoming.senders.values()}
    for index in repeated:
        if stats := senders.get(incoming.prints.author(index)):
            stats.stored += 1
