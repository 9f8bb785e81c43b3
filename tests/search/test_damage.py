"""Whatever happens to an index's files, a search neither crashes nor misses in silence."""

import os

import pytest
from support.search import Corpus, many_chats, once_idle

from quoth.search import folder


def flipped(content):
    middle = len(content) // 3
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


HARMS = {
    "deleted": lambda path: path.unlink(),
    "emptied": once_idle(lambda path: path.write_bytes(b"")),
    "halved": once_idle(lambda path: os.truncate(path, path.stat().st_size // 2)),
    "overwritten": once_idle(lambda path: path.write_bytes(b"\xa5" * path.stat().st_size)),
    "one bit": once_idle(lambda path: path.write_bytes(flipped(path.read_bytes()))),
}
WORD_FILES = ["mark.json", "meta.json", "*.store", "*.term", "*.idx", "*.pos", "*.fast", "*.fieldnorm", "*.del"]


def the_file(corpus, pattern, index="words"):
    return max(corpus.home.glob(f"index/*/{index}*/**/{pattern}"), key=lambda path: path.stat().st_size)


def damage_of(corpus):
    return [each.name for each in corpus.recall.contents(corpus.space) if each.damage]


@pytest.mark.slow
@pytest.mark.sqlite_only
@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("is_open", [False, True])
def test_a_damaged_word_index_is_told_and_built_again(words, harm, is_open):
    many_chats(words)
    for pattern in WORD_FILES:
        words.index()
        words.say("more", chat="chat 0")
        words.index()
        assert (len(words.search("kayak", limit=20)), damage_of(words)) == (12, [])
        if not is_open:
            words.recall.close()
        HARMS[harm](the_file(words, pattern))
        assert damage_of(words) == ([] if (pattern, harm) == ("mark.json", "deleted") else ["words"]), pattern
        hits = words.search('"kayak number"', limit=20)
        assert (len(hits), hits.notices) == (12, []), pattern
        words.index()
        assert (words.recall.status(words.space).words, damage_of(words)) == (words.store.feed.head(words.space), [])


def test_garbled_bookkeeping_of_tantivy_is_outlived(words):
    many_chats(words)
    words.index()
    HARMS["overwritten"](the_file(words, ".managed.json"))
    assert len(words.search("kayak", limit=20)) == 12


def test_a_large_file_is_read_if_it_was_touched_and_always_by_a_check(words, monkeypatch):
    monkeypatch.setattr(folder, "_SMALL_BYTES", 0)
    many_chats(words)
    words.index()
    path = the_file(words, "*.pos")
    HARMS["one bit"](path)
    assert folder.is_suspect(path)
    os.utime(path, (0, 0))
    assert (folder.is_suspect(path), damage_of(words)) == (False, ["words"])
    words.recall.discard(words.space, "words")
    assert (words.recall.contents(words.space), len(words.search("kayak", limit=20))) == ([], 12)


def test_a_commit_whose_mark_was_never_written_is_no_damage(words, monkeypatch):
    many_chats(words)
    words.index()
    [before] = words.recall.contents(words.space)
    words.say("the canoe")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("quoth.search.folder.write_atomically", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        words.index()
    assert (words.recall.contents(words.space), words.texts("canoe")) == ([before], ["the canoe"])


def test_damaged_vectors_are_never_used_and_are_made_again(meaning):
    meaning.say("We adopted a puppy.")
    meaning.index()
    wanted = [(hit.text, hit.score) for hit in meaning.search("a young dog")]
    for harm in HARMS.values():
        for name in ("vectors", "digests", "mark.json"):
            harm(the_file(meaning, name, "vectors"))
            hits = meaning.search("a young dog")
            if not meaning.store.is_shared:  # A worker copies them from the record at once.
                assert "words only" in hits.notices[-1]
                meaning.index()
                hits = meaning.search("a young dog")
            assert [(hit.text, hit.score) for hit in hits] == wanted


def test_a_check_tells_damaged_vectors(meaning):
    meaning.index()
    meaning.search("soup")
    HARMS["one bit"](the_file(meaning, "vectors", "vectors"))
    with Corpus(meaning.home) as without_model:
        assert damage_of(without_model) == ["vectors"]
