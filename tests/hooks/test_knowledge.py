"""What the vault and the profile add to a host's context."""

from support.hosts import Live, context_in


def test_a_prompt_is_reminded_once_of_its_projects_note_that_answers_it(memory, fire, tmp_path, monkeypatch):
    monkeypatch.setenv("QUOTH_RECALL_ON_PROMPT", "true")
    notes, live = memory.agent().notes, Live("claude-code", tmp_path)
    notes.remember("The billing cache eviction is allkeys-lru", project="tides")
    notes.remember("The billing cache eviction is off", project="ferry")
    event = live.event("prompt", prompt="Thanks. What is the eviction of the billing cache?")

    assert not fire(live.event("prompt", prompt="Who pays for the billing servers?"))
    first = context_in(fire(event))
    assert "allkeys-lru" in first and "is off" not in first
    assert not fire(event)


def test_a_projects_preference_is_in_its_briefing_only(memory, fire, tmp_path):
    memory.agent().profile.add("packages", "In this repo use pnpm", category="workflow", project="tides")

    assert "packages (this project): In this repo use pnpm" in context_in(fire(Live("codex", tmp_path).event("start")))
    assert "pnpm" not in fire(Live("codex", tmp_path, "other", "ferry").event("start"))
