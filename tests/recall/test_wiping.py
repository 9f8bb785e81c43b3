"""After an erasure, nothing of the text stays in an index."""

import shutil
import threading
from contextlib import suppress
from itertools import count

import pytest
from support.recalling import Corpus, count_embedded, holders_of_digest, many_chats

from quoth.recall import folder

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


@pytest.mark.parametrize("use", [lambda corpus: corpus.search("kayak"), Corpus.index])
def test_any_use_wipes_also_in_a_process_that_was_running(meaning, use):
    assert holders_of_digest(erased(meaning), SECRET)
    use(meaning)
    assert not holds_secret(meaning) and not holders_of_digest(meaning, SECRET)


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
    meaning.recall.wipe(meaning.space, rebuild=False)
    assert not holds_secret(meaning) and not holders_of_digest(meaning, SECRET)
    assert [path.name for path in meaning.home.glob("index/*/vectors-other/*")] in ([], ["lock"])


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
    if not meaning.store.is_shared:
        meaning.recall.wipe(meaning.space)
    assert holders_of_digest(meaning, SECRET) == []
    assert holders_of_digest(meaning, "That film was much too long.")
