"""Telling an insight in other words from another one in the same sentence."""

from quoth.graph.words import terms_in
from quoth.model.review import Proposal
from quoth.review.quotes import locate
from quoth.store.proposals import Entry


def repeats(entry: Entry, earlier: Proposal, text: str) -> bool:
    """Both are of one kind, and cite the message that reads `text`."""
    new, old = (locate(each.evidence[0].quote, text) for each in (entry, earlier))
    if not (new and old and new[0] < old[1] and old[0] < new[1]):
        return False
    names = [name for name, _ in entry.details.get("entities", ())] + [each.name for each in earlier.entities]
    # A producer's own words vary from run to run. Only those of the message, and names, tell two insights apart.
    telling = terms_in(" ".join([text, *names]))
    ours, theirs = terms_in(entry.summary), terms_in(earlier.summary)
    return bool(ours & theirs) and not ((ours - theirs) & telling and (theirs - ours) & telling)
