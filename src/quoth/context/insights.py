"""What a model is told when it looks for insights, what an agent is told of its proposals, and the owner asked."""

from collections.abc import Sequence
from datetime import tzinfo

from quoth.context.markup import element, line_for_model
from quoth.context.quoting import body, clock, label
from quoth.model.insights import Fate
from quoth.model.records import Conversation, Person, Progress
from quoth.model.review import Entity, Proposal
from quoth.model.secrets import mask

INSTRUCTIONS = """
List what is worth remembering from these turns of a conversation. A person will check each item, so a few right
ones are better than many, and an empty list is a good answer.

Each item has:
- n: the number of the turn that shows it.
- quote: the sentence that shows it, copied from that turn letter for letter.
- kind and text:
  task: something that a person has undertaken or been asked to do. Put the words that say when in `due`.
  decision: a choice that was made, and not only discussed.
  preference: a lasting like, dislike or way of working that the turn's author states about themselves.
  relationship: text is only the tie, such as "works at" or "sister of", from `subject` to `object`. Write both names
  as the turn does, and "I" for its author.
  mention: text is only the name of a person or an organisation who matters to the people talking.
- organisation: true if the name that is mentioned, or the object, is one.

Write text in the turn's own language, as one short statement that makes sense alone.
Leave out whatever is hedged, asked, denied, joked or imagined; role play; quoted or pasted text, code and logs; and
an assistant's offers, advice and examples.
"""


def taking(conversation: Conversation) -> Progress:
    """Says which conversation a name was taken to mean, before any of it is read or sent."""
    notice = f'Reading "{label(mask(conversation.title))}" ({conversation.ref}).'
    return Progress(phase="reading", done=0, total=conversation.messages, notice=notice)


def fates_text(fates: Sequence[Fate]) -> str:
    """One line for each thing that was handed in, numbered from 1."""
    lines = [_fate_line(number, fate) for number, fate in enumerate(fates, 1)]
    if any(fate.outcome == "queued" for fate in fates):
        lines.append("Nothing changes until the owner accepts it, in `quoth review`.")
    return "\n".join(lines)


def _fate_line(number: int, fate: Fate) -> str:
    if fate.outcome == "dropped":
        return element("dropped", line_for_model(fate.detail or "", 300), n=number, reason=fate.reason)
    return element(fate.outcome, n=number, ref=fate.ref, status=fate.reason)


def question_text(proposal: Proposal, zone: tzinfo) -> str:
    """A whole proposal, for the host's prompt. Stored text is indented, so that it cannot pass for the question."""
    lines = [f"Quoth: a {proposal.kind} ({proposal.ref}), proposed by {label(mask(proposal.proposed_by))}"]
    lines.append(body(mask(proposal.summary)))
    for name, heading in (("due", "Due:"), ("rationale", "Why:")):
        lines += [heading, body(mask(said))] if (said := proposal.details.get(name)) else []
    for each in proposal.evidence:
        about = [label(mask(each.author or "")), clock(each.time, zone), label(mask(each.title))]
        said_by = " · ".join(filter(None, about))
        lines += [f"Evidence: {said_by}", body(each.quote)]
    if proposal.kind == "preference":
        is_owners = proposal.evidence[0].by_owner
        lines.append("It would go into your profile." if is_owners else "It would be kept with whoever said it.")
    lines += ["Change:", body(mask(proposal.diff))] if proposal.diff else []
    return "\n".join(lines)


def choice_text(who: Person | Entity) -> str:
    name = label(mask(who.name))
    return f"{name} ({who.kind}, {who.ref})" if isinstance(who, Person) else name
