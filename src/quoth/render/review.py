"""Proposals and accepted facts as plain text, masked and escaped."""

from datetime import tzinfo

from quoth.core.review import ME, Proposal, Testimony
from quoth.render.markup import escaped
from quoth.render.plain import body, clock, fitting, label, tokens
from quoth.text.secrets import mask

_LINE_LENGTH = 2000
_MORE = "The rest did not fit: raise the budget.\n"


def proposal_text(proposal: Proposal, zone: tzinfo, *, for_model: bool = False) -> str:
    """All that a human needs to decide. Only Quoth's own lines start at the margin."""
    lines = [f"{kind_of(proposal)} · {proposal.ref} · proposed by {_line(proposal.proposed_by)}"]
    lines += [f"  {_line(line)}" for line in (proposal.summary, *_particulars(proposal))]
    lines += [
        f"  {name}: {_line(said)}"
        for name, said in (("words of", speakers(proposal)), ("goes to", destination(proposal)))
    ]
    for said in proposal.evidence:
        lines += [source_line(said, zone), *filter(None, [body(said.quote)])]
    if proposal.diff:
        lines += ["Diff:", body(mask(proposal.diff))]
    if proposal.status != "pending":
        lines.append(standing(proposal, zone, for_model=for_model))
    text = "\n".join(lines)
    return escaped(text) if for_model else text


def proposal_for_model(proposal: Proposal, zone: tzinfo, budget: int) -> str:
    """The lines of a proposal that fit a budget, escaped."""
    lines = proposal_text(proposal, zone, for_model=True).splitlines(keepends=True)
    shown = fitting(lines, budget - tokens(_MORE))
    return "".join(shown) + _MORE * (len(shown) < len(lines))


def kind_of(proposal: Proposal) -> str:
    return label(proposal.details.get("operation", proposal.kind))


def speakers(proposal: Proposal, *, yours: bool = False) -> str:
    """Whose words a proposal rests on. `yours` is for a text that speaks to the owner."""

    def name(said: Testimony) -> str:
        if said.by_owner:
            return "you" if yours else "the owner"
        return "the assistant" if said.author == "assistant" else said.author or "an unnamed sender"

    return ", ".join(dict.fromkeys(map(name, proposal.evidence))) or f"{proposal.proposed_by}, who cites no message"


def destination(proposal: Proposal, *, yours: bool = False) -> str:
    """Where accepting puts it."""
    details, owners = proposal.details, "your" if yours else "the owner's"
    match proposal.kind:
        case "task" if details["who"] == ME:
            return f"{owners} tasks"
        case "task":
            return f"{details['who']}'s promises"
        case "preference" if proposal.evidence[0].by_owner:
            where = f"only in {details['project']}" if details.get("project") else "in every project"
            return f"{owners} profile, which agents are given {where}"
        case "preference":
            return f"the preferences of {proposal.evidence[0].author}, not {owners} profile"
        case "decision":
            return f"a new note, {details['title']}"
        case "change":
            paths = dict.fromkeys("the archive" if path.startswith(".") else path for path in details["paths"])
            return f"the vault: {', '.join(paths)}"
    return f"the page{'s' * (len(proposal.entities) > 1)} of {' and '.join(each.name for each in proposal.entities)}"


def due_text(due: str | None, day: object) -> str:
    """A task's date, with the words from which it was worked out."""
    return f"{day} (“{due}”)" if day and str(day) != due else due or ""


def source_line(said: Testimony, zone: tzinfo) -> str:
    parts = [label(mask(said.author or "")), clock(said.time, zone), label(mask(said.title)), said.message_ref]
    return " · ".join(filter(None, parts))


def standing(proposal: Proposal, zone: tzinfo, *, for_model: bool = False) -> str:
    """What was decided, by whom and when, and what came of it."""
    if proposal.status == "stale":
        return f"Stale: {_line(proposal.notice or '')}"
    decided = f"{proposal.status.capitalize()} by {proposal.decided_by}, {clock(proposal.decided_at, zone)}."
    # What came of a link is told by a command of the owner's, which shows all that is known of the person.
    outcome = "" if for_model and proposal.entities else _outcome(proposal)
    undo = "" if for_model else f"`quoth review undo {proposal.ref}` takes it back."
    return _line(" ".join(filter(None, [decided, outcome, proposal.notice, undo])))


def _outcome(proposal: Proposal) -> str:
    if proposal.status != "accepted":
        return ""
    match proposal.kind, proposal.result:
        case "preference", None:
            return f"It is kept as a preference of {proposal.evidence[0].author}, outside the profile."
        case "preference", key:
            return f"It is in the profile as {key}."
        case "task", ref if proposal.details["who"] != ME:
            return f"It is the task {ref}, which {proposal.details['who']} is to do."
        case "task", ref:
            return f"It is the task {ref}."
        case "decision", path:
            return f"It is the note {path}."
        case "change", commit:
            return f"It is the commit {commit}." if commit else ""
    return f"`quoth people show {(proposal.result or '').partition(' ')[0]}` shows it."


def _particulars(proposal: Proposal) -> list[str]:
    details = proposal.details
    match proposal.kind:
        case "task":
            return [f"due: {due_text(details['due'], details['due_date'])}"] if details["due"] else []
        case "preference":
            return [f"key: {details['key']} ({details['category']})"]
        case "decision":
            return []
        case "change":
            sure = [] if proposal.confidence is None else [f"confidence: {proposal.confidence:.2f}"]
            return [f"why: {details['rationale']}", *sure]
    return ["names: " + ", ".join(f"{entity.name} ({entity.kind})" for entity in proposal.entities)]


def _line(text: str) -> str:
    return label(mask(text), _LINE_LENGTH)
