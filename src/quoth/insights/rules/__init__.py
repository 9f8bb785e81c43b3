"""Insights with no model. Few and right beats many, so a sentence needs a plain cue. The cues are English."""

from collections.abc import Iterable, Iterator
from functools import partial

from quoth.insights.prose import Sentence, is_hedged, is_question, sentences, starts_role_play
from quoth.insights.rules.choices import decision, preference
from quoth.insights.rules.entities import Names, relationships
from quoth.insights.rules.labels import labels
from quoth.insights.rules.tasks import task
from quoth.model.insights import Claim, MessageLabel
from quoth.model.records import Message


class Rules:
    """Reads one conversation, in order."""

    def __init__(self, names: Names) -> None:
        self._names = names
        self._mentioned: set[str] = set()
        self._played_session: str | None = None

    def read(self, message: Message) -> tuple[list[Claim], set[MessageLabel]]:
        if message.kind != "message":
            return [], set()
        if message.role == "user" and starts_role_play(message.text):
            self._played_session = message.session_ref
        # An assistant drafts letters and invents examples in the first person, and no rule can tell those apart.
        if message.role == "assistant" or message.session_ref == self._played_session:
            return [], set()
        own = list(sentences(message.text, message.role, str(message.meta.get("topic") or "")))
        return list(self._claims(message, own)), labels(own)

    def _claims(self, message: Message, own: Iterable[Sentence]) -> Iterator[Claim]:
        for sentence in own:
            if is_question(sentence.text) or is_hedged(sentence.text):
                continue
            claim = partial(Claim, ref=message.ref, quote=sentence.text)
            if decided := decision(sentence):
                yield claim(kind="decision", text=decided)
            elif to_do := task(sentence):
                yield claim(kind="task", text=to_do[0], due=to_do[1])
            elif liked := preference(sentence, message.role):
                yield claim(kind="preference", text=liked)
            related = set()
            for tie in relationships(sentence):
                related |= {tie.subject, tie.object}
                yield claim(kind="relationship", **tie._asdict(), organisation=tie.ends_in_organisation)
            for written, name in self._names.named(sentence):
                # One mention ties someone to a conversation. A hundred would bury the queue.
                if name not in self._mentioned and name != message.person and written not in related:
                    self._mentioned.add(name)
                    yield claim(kind="mention", text=written, organisation=self._names.is_organisation(name))
