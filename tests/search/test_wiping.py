"""After an erasure, nothing of the text stays in an index."""

import shutil
import threading
from contextlib import suppress
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.search import Corpus, count_embedded, holders_of_digest, many_chats, need_model

from quoth import Memory
from quoth.search import folder
from quoth.search.words import view
from quoth.search.words.segments import segments_in

SECRET = "The safe opens with zanzibar."


def holds_secret(corpus):
    return bool(corpus.recall.indexed_words(corpus.space, ["Zanzibar"]))


def erased(corpus):
    many_chats(corpus)
    message_id = corpus.say(SECRET)
    corpus.index()
    assert corpus.texts("zanzibar")[0] == SECRET
    corpus.erase(message_id)
    return corpus


def test_words_are_told_by_their_terms(words):
    words.say("Running the HTTPServer in 東京都", author="Ana Ruiz")
    words.say("deploy_key", kind="tool")
    words.index()
    held = {"runs", "httpserver", "東京", "Ruiz", "deploy_key"}
    assert words.recall.indexed_words(words.space, [*held, "walks", "大阪", "deploy_door", "", "!"]) == held


def test_a_wipe_removes_the_terms_that_tantivy_keeps(words):
    erased(words)
    assert holds_secret(words) and words.recall.leftovers(words.space)
    words.recall.wipe(words.space)
    assert not holds_secret(words) and not words.recall.leftovers(words.space)
    assert words.recall.indexed_words(words.space, ["kayak"]) == {"kayak"}
    before = words.recall.contents(words.space)
    words.recall.wipe(words.space)
    assert words.recall.contents(words.space) == before


def test_the_indexes_stay_in_use_before_and_after_a_wipe(meaning, monkeypatch):
    meaning.say("We adopted a puppy.")
    erased(meaning)
    monkeypatch.setattr(view, "CATCH_UP_SECONDS", 0)
    monkeypatch.setattr(view, "LONGEST_TAIL_BLOCKS", 2)
    with Corpus(meaning.home, embedder=need_model()) as other:
        for _ in range(2):
            for each in (meaning, other):
                hits = each.search("kayak", limit=12)
                assert (len(hits), hits.notices) == (12, [])
                assert SECRET not in each.texts("zanzibar safe") and each.texts("a young dog")[0].endswith("puppy.")
            meaning.recall.wipe(meaning.space)
    assert not holds_secret(meaning) and not holders_of_digest(meaning, SECRET)


def segments(corpus):
    [build] = corpus.home.glob("index/*/words/*/meta.json")
    return {segment.id for segment in segments_in(build.parent)}


def test_only_the_segments_that_held_erased_text_are_written_again(words):
    many_chats(words)
    words.index()
    untouched = segments(words)
    message_id = words.say(SECRET, chat="safe")
    words.say("a bystander", chat="other")
    words.index()
    words.say("This makes an old block grow.", chat="chat 3")
    words.index()
    tainted = segments(words) - untouched
    words.erase(message_id)
    words.recall.wipe(words.space)
    assert untouched < segments(words) and len(tainted - segments(words)) == 1
    assert not holds_secret(words) and words.texts("bystander") == ["a bystander"]


@settings(max_examples=12)
@given(st.lists(st.tuples(st.sampled_from(["say", "say", "edit", "retract", "index"]), st.integers(0, 9)), min_size=8))
def test_no_wording_or_name_of_a_retracted_turn_stays_in_any_segment(tmp_path_factory, steps):
    with Memory(tmp_path_factory.mktemp("home")) as memory:
        bot, said, gone = memory.agent(), {}, set()
        for number, (step, pick) in enumerate([("say", 0), *steps[:24], ("retract", 0)]):
            id = number if step == "say" else sorted(said)[pick % len(said)] if said else None
            if step == "index":
                memory.indexes.update()
            elif step == "retract" and id is not None:
                bot.retract(f"chat {id % 3}", id)
                gone.update(said.pop(id))
            elif id is not None:
                bot.record(f"chat {id % 3}", f"word{number}x", id=id, author_id=id, author_name=f"name{id}x")
                said.setdefault(id, [f"name{id}x"]).append(f"word{number}x")
        memory.indexes.update()
        memory.close()
        assert not memory._services.engine.indexed_words(memory._space_id(None), gone)
        assert all(bot.search(wordings[-1])[0].text == wordings[-1] for wordings in said.values())
        assert not memory.check().differences


def test_what_a_killed_writer_left_of_a_segment_goes(words):
    [build] = erased(words).home.glob("index/*/words/*/meta.json")
    stray = build.with_name(f"{'0' * 32}.term")
    stray.write_text(SECRET)
    words.recall.wipe(words.space)
    assert not stray.exists() and build.exists()


def test_the_other_vectors_are_kept_without_the_model(meaning, monkeypatch):
    meaning.say("We adopted a puppy.")
    erased(meaning)
    embedded = count_embedded(monkeypatch)
    with Corpus(meaning.home) as without_model:
        without_model.recall.wipe(meaning.space)
    assert holders_of_digest(meaning, SECRET) == []
    meaning.index()
    assert (meaning.texts("a young dog")[0], embedded) == ("We adopted a puppy.", ["gone"])


def test_other_models_and_stale_builds_go(meaning):
    erased(meaning)
    for index in list(meaning.home.glob("index/*/*")):
        [build] = filter(lambda path: path.is_dir(), index.iterdir())
        shutil.copytree(build, index / "stale")
        if index.name != "words":
            shutil.copytree(index, index.with_name("vectors-other"))
    meaning.recall.wipe(meaning.space)
    assert not holds_secret(meaning) and not holders_of_digest(meaning, SECRET)
    assert sorted(path.name for path in meaning.home.glob("index/*/vectors-other/*")) in ([], ["lock", "next"])


@pytest.mark.slow
def test_a_wipe_that_is_stopped_at_any_step_is_finished_by_the_next(meaning, monkeypatch):
    meaning.say("We adopted a puppy.")
    embedded = count_embedded(monkeypatch)
    for last in count():
        erased(meaning)
        steps = count()

        def stopping(step, steps=steps, last=last):
            def run(*args, **options):
                if next(steps) == last:
                    raise KeyboardInterrupt
                return step(*args, **options)

            return run

        with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
            patch.setattr(folder, "write_atomically", stopping(folder.write_atomically))
            patch.setattr(folder.shutil, "rmtree", stopping(shutil.rmtree))
            meaning.recall.wipe(meaning.space)
            break
        meaning.recall.wipe(meaning.space)
        assert not holds_secret(meaning) and not holders_of_digest(meaning, SECRET)
    assert last >= 3 and embedded.count("We adopted a puppy.") == 1


def test_a_wipe_waits_for_a_writer_and_a_search_does_not(words):
    erased(words)
    wiping = threading.Thread(target=words.recall.wipe, args=[words.space])
    with words.recall._word_index(words.space).folder.writing():
        wiping.start()
        assert (words.texts("zanzibar"), len(words.search("kayak", limit=20))) == ([], 12)
        assert wiping.is_alive() and holds_secret(words)
    wiping.join()
    assert not holds_secret(words)


def test_a_text_that_is_erased_while_it_is_embedded_leaves_no_vector(meaning, monkeypatch):
    message_id = meaning.say(SECRET)
    embedder = meaning.recall.embedding_model()[1]
    passages = embedder.passages

    def erasing(texts):
        if SECRET in texts:
            with Corpus(meaning.home) as other:
                other.erase(message_id)
        return passages(texts)

    monkeypatch.setattr(embedder, "passages", erasing)
    meaning.index()
    meaning.recall.wipe(meaning.space)
    assert holders_of_digest(meaning, SECRET) == []
    assert holders_of_digest(meaning, "That film was much too long.")
