import pytest
from support.hosts import Live, context_in

from quoth.derived.profile import quotes


@pytest.fixture
def briefing_after(fire, tmp_path):
    def run(*exchanges):
        earlier = Live("claude-code", tmp_path, "earlier")
        for prompt, reply in exchanges:
            earlier.say(prompt, reply)
        fire(earlier.event("end"))
        return context_in(fire(Live("claude-code", tmp_path, "later").event("start")))

    return run


def test_an_answer_and_its_echo_are_not_handed_over(briefing_after):
    briefing = briefing_after(
        ("Deploy the ferry service.", "What is the staging password?"),
        ("sunflowerseeds, all lowercase", "I logged in with sunflowerseeds just now. The service is deployed."),
    )
    assert "The service is deployed." in briefing and "sunflower" not in briefing


def test_a_secret_is_masked_though_its_marker_is_cut_off(briefing_after):
    key = "gh" + "p_" + "Zq9xK2mW7p" * 38
    briefing = briefing_after((f"{key} 482913 is your verification code", "Thanks, the account is verified."))
    assert "the account is verified" in briefing and "482913" not in briefing and "Zq9xK" not in briefing


def test_the_end_of_a_long_message_is_masked_by_what_came_before_it(briefing_after):
    ending = "We decided on Tulip77 for it.\n"
    ending += "x" * (quotes.EACH_END - len(ending) - 3)
    reply = "Some more words here.\n" * 200 + "What is the new password?\n" + ending
    assert "Tulip77" not in briefing_after(("Set up the database.", reply))


def test_a_handoff_that_was_built_under_older_rules_is_masked(briefing_after, fire, tmp_path, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr("quoth.text.secrets.questions.asked_for", lambda text: None)
        exchanges = ("Deploy it.", "What is the staging password?"), ("sunflowerseeds", "The service is deployed.")
        assert "sunflowerseeds" in briefing_after(*exchanges)
    briefing = context_in(fire(Live("claude-code", tmp_path, "last").event("start")))
    assert "The service is deployed." in briefing and "sunflower" not in briefing


def test_a_preference_that_only_its_key_marks_is_masked(briefing_after, memory, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr("quoth.derived.profile.validation.find_secret", lambda text: None)
        memory.agent().profile.add("door-code", "4821 at the office", category="workflow")
    assert "- door-code: [masked code] at the office" in briefing_after(("Hello there.", "Hello."))
