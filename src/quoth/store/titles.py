"""The title of a coding conversation that its host did not name, made from its first records.

It is made again whenever one of them changes or goes, so it never outlives the words that it quotes.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

from quoth.core.turns import Turn
from quoth.store.codec import pack, unpack, unpack_json

# Runs a statement and returns its rows. A migration has that, and no `Database` yet.
Query = Callable[[str, Sequence[Any]], list[tuple[Any, ...]]]

_RECORDS_READ = 1000
_TRUNKS = ("main", "master", "trunk", "develop")
_BEFORE_BRANCH = 44
# The last characters of a title, by which it is found in its record.
_ANCHOR = 12
_CANDIDATES = f"""
    SELECT position, kind, role, meta, text FROM messages
    WHERE conversation_id = ? AND position <= (
        SELECT max(position) FROM (
            SELECT position FROM messages WHERE conversation_id = ? ORDER BY position LIMIT {_RECORDS_READ}) opening)
    AND (kind = 'message' AND (role = 'user' OR meta IS NOT NULL OR substr(ltrim(text), 1, 1) = '#')
         OR kind = 'tool' AND (replace(text, ' commit', '') <> text OR replace(meta, '"commits"', '') <> meta)
         OR kind = 'system' AND substr(text, 1, length(?)) = ?)
    ORDER BY position"""
_FIRST = """SELECT position, role, text FROM messages WHERE conversation_id = ? AND kind = 'message'
            ORDER BY position LIMIT 1"""
_BEFORE = """SELECT text FROM messages WHERE conversation_id = ? AND position < ? AND kind = 'message'
             ORDER BY position DESC LIMIT ?"""


class TitleRank(IntEnum):
    """What a title was made from, the best last. `conversations.title_rank` holds it."""

    LABELS = 0
    CHORE = 1
    LATER_PROMPT = 2
    COMMIT = 3
    PROMPT = 4
    PLAN = 5
    OWN = 6


class Title(NamedTuple):
    text: str
    rank: TitleRank


class _Record(NamedTuple):
    position: int
    # The best title that it could give.
    rank: TitleRank
    text: str
    meta: Mapping[str, Any]


def coding_title(query: Query, conversation_id: int, own_title: str | None) -> Title | None:
    """The host's title, else a plan's heading, a telling prompt or a commit's subject. None if there is none."""
    from quoth.text import headlines
    from quoth.text.effects import BRANCH_NOTICE
    from quoth.text.prompts import topic_words

    if own_title and not headlines.is_placeholder(own_title):
        return Title(own_title, TitleRank.OWN)
    rows = query(_CANDIDATES, [conversation_id, conversation_id, BRANCH_NOTICE, BRANCH_NOTICE])
    records = [_record(at, kind, role, unpack_json(meta), unpack(text)) for at, kind, role, meta, text in rows]
    for rank, record, headline in _choices(records):
        # Masked before it is cut, since a part of a secret, or one without its question, is not recognised later.
        if (line := headline(record.text)) and (line := headline(_masked(query, conversation_id, record, line))):
            branches = (unpack(text).removeprefix(BRANCH_NOTICE) for _, kind, *_, text in rows if kind == "system")
            branch = next((each for each in branches if each not in _TRUNKS), None)
            # The branch tells apart what the words do not.
            is_slight = rank == TitleRank.PROMPT and len(line) <= _BEFORE_BRANCH and len(topic_words(line)) < 2
            if branch and (is_slight or rank <= TitleRank.LATER_PROMPT):
                line = f"{headlines.shortened(line, _BEFORE_BRANCH)} · {headlines.shortened(branch)}"
            return Title(line, rank)
    return _from_reply(query, conversation_id)


def could_retitle(rank: int, turns: Iterable[Turn], at_end: bool) -> bool:
    """Whether new turns may give a better title than one of this rank. Of two that are as good, the earlier wins."""
    from quoth.text.effects import BRANCH_NOTICE

    if rank >= TitleRank.OWN - at_end:
        return False
    least, may_name_branch = rank + at_end, rank <= TitleRank.PROMPT
    return rank <= TitleRank.CHORE or any(
        may_name_branch and turn.text.startswith(BRANCH_NOTICE)
        if turn.kind == "system"
        else _rank_of(turn.kind, turn.role, turn.meta or {}, turn.text) >= least
        for turn in turns
    )


def title_stored(query: Query) -> None:
    """Give titles to the coding conversations of a record from before there were any."""
    for id, own_title in query("SELECT id, own_title FROM conversations WHERE shared_as = 'coding'", []):
        if title := coding_title(query, id, unpack(own_title)):
            sql = "UPDATE conversations SET title = ?, title_rank = ? WHERE id = ?"
            query(sql, [pack(title.text), int(title.rank), id])


def _from_reply(query: Query, conversation_id: int) -> Title | None:
    """A session that a bare command such as `/init` began has no prompt. Its first reply says what is to be done."""
    from quoth.text.headlines import of_follow_up

    for position, role, text in query(_FIRST, [conversation_id]):
        reply = _Record(position, TitleRank.CHORE, unpack(text), {})
        line = role == "assistant" and of_follow_up(reply.text)
        if line and (line := of_follow_up(_masked(query, conversation_id, reply, line))):
            return Title(line, reply.rank)
    return None


def _record(position: int, kind: str, role: str, meta: Mapping[str, Any], text: str) -> _Record:
    return _Record(position, _rank_of(kind, role, meta, text), text, meta)


def _rank_of(kind: str, role: str, meta: Mapping[str, Any], text: str) -> TitleRank:
    from quoth.text.headlines import hands_over_plan

    if kind == "tool":
        may_commit = "effects" in meta or (" commit" in text and not meta.get("output"))
        return TitleRank.COMMIT if may_commit else TitleRank.LABELS
    if kind != "message":
        return TitleRank.LABELS
    if role == "user":
        return TitleRank.PLAN if hands_over_plan(text) else TitleRank.PROMPT
    # A tool call that is stored as a message presented a plan. One that came another way opens with its title.
    return TitleRank.PLAN if "tool" in meta or text.lstrip(" ").startswith("# ") else TitleRank.LABELS


def _choices(records: Sequence[_Record]) -> Iterator[tuple[TitleRank, _Record, Callable[[str], str | None]]]:
    """Each record with the way to make a title of it, the best first."""
    from quoth.text import headlines
    from quoth.text.prompts import content_words

    plans, prompts, commits = (
        [each for each in records if each.rank == rank] for rank in (TitleRank.PLAN, TitleRank.PROMPT, TitleRank.COMMIT)
    )
    yield from ((TitleRank.PLAN, each, headlines.of_plan) for each in plans)
    opening = (each for each in prompts if content_words(each.text[: headlines.READ_LENGTH]))
    # Later prompts are mostly about a detail of the work, which its commit sums up better.
    for headline, prompt in zip((headlines.of_prompt, headlines.of_follow_up), opening, strict=False):
        yield TitleRank.PROMPT, prompt, headline
    yield from ((TitleRank.COMMIT, each._replace(text=_subject(each)), headlines.of_commit) for each in commits)
    yield from ((TitleRank.LATER_PROMPT, each, headlines.of_prompt) for each in prompts)
    yield from ((TitleRank.CHORE, each, headlines.of_chore) for each in prompts)


def _subject(call: _Record) -> str:
    """The subject of the first commit that a call made. An older record tells it only by its command."""
    from quoth.text.effects import EFFECTS, intended

    noted = call.meta.get(EFFECTS) or intended(call.text.partition(": ")[2])
    match noted:
        case {"commits": [{"subject": str(subject)}, *_]}:
            return subject
    return ""


def _masked(query: Query, conversation_id: int, record: _Record, line: str) -> str:
    """The record's text, masked, to the end of the line that a title quotes. Masking it all would slow an import."""
    from quoth.text.headlines import READ_LENGTH
    from quoth.text.secrets import Masker, questions

    before = query(_BEFORE, [conversation_id, record.position, questions.OPEN_FOR])
    asked_for = next(filter(None, (questions.asked_for(unpack(text)) for (text,) in before)), None)
    quoted = record.text.rfind(line.removesuffix("…")[-_ANCHOR:], 0, READ_LENGTH)
    end = record.text.find("\n", quoted) if quoted >= 0 else -1
    return Masker(record.text[:end] if end > 0 else record.text, asked_for).span(0, READ_LENGTH)
