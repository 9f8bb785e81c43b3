"""A pending change can be amended."""

import pytest

from quoth import NotFound, Stale
from quoth.core.notes import FileChange
from quoth.core.review import ProposedChange, Quote


def change(name, text, *refs):
    files, evidence = [FileChange(f"{name}.md", None, text.encode())], [*map(Quote, refs)]
    return ProposedChange(operation="create", what=name, rationale="Due.", confidence=1, files=files, evidence=evidence)


def test_it_keeps_its_place_and_the_ref_that_was_shown_accepts_nothing(memory):
    refs = [memory.agent().record("c", text).refs[0] for text in ("At nine.", "No, at ten.")]
    review = memory.review()
    old, other = review.submit([change("Ferry", "Nine.", refs[0]), change("Bus", "Noon.")], by="curator").queued
    (new,) = review.amend(old.ref, change("Ferry", "Ten.", *refs)).queued
    assert [each.ref for each in review.list()] == [new.ref, other.ref]
    assert [each.message_ref for each in new.evidence] == refs
    with pytest.raises(NotFound):
        review.accept(old.ref)
    review.accept(new.ref)
    assert memory.vault().read("Ferry").body == "Ten."
    review.reject(other.ref)
    with pytest.raises(Stale, match="decided meanwhile"):
        review.amend(other.ref, change("Bus", "One."))
