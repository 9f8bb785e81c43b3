"""Topic chunks, and the cache of model answers."""

from quoth.store.migrations.columns import ID, SPACE, Statement, trigger

# No foreign key can say "this row goes when any of its messages does", and a trigger holds for every writer.
_DROP_DERIVED = """
    DELETE FROM chunks WHERE id IN (SELECT chunk_id FROM chunk_messages WHERE message_id = OLD.id);
    DELETE FROM answers WHERE id IN (SELECT answer_id FROM answer_messages WHERE message_id = OLD.id);"""
_BLOCKS = "FROM chunk_messages l JOIN messages m ON m.id = l.message_id WHERE l.chunk_id = OLD.id"
# The indexes hold a chunk's added words with each of its blocks.
_FEED_BLOCKS = f"""
    INSERT INTO feed SELECT s.id, s.feed_head + row_number() OVER (ORDER BY b.block_id), b.block_id
        FROM spaces s, (SELECT DISTINCT m.block_id {_BLOCKS}) b WHERE s.id = OLD.space_id;
    UPDATE spaces SET feed_head = feed_head + (SELECT count(DISTINCT m.block_id) {_BLOCKS}) WHERE id = OLD.space_id;"""

STATEMENTS: tuple[Statement, ...] = (
    # `model` is NULL where rules made the chunk. `keywords` has one on each line.
    # `added_words` are those of the summary and keywords that the messages lack, for the word index.
    f"""CREATE TABLE chunks (
        {ID}, {SPACE}, summary TEXT NOT NULL, keywords TEXT NOT NULL, added_words TEXT, model TEXT)""",
    "CREATE INDEX chunks_by_space ON chunks (space_id)",
    f"""CREATE TABLE chunk_messages (
        {SPACE}, message_id BIGINT PRIMARY KEY REFERENCES messages,
        chunk_id BIGINT NOT NULL REFERENCES chunks ON DELETE CASCADE)""",
    "CREATE INDEX messages_by_chunk ON chunk_messages (chunk_id)",
    # `lookup` is a hash of the server, the model and the request. The request itself is not kept.
    f"CREATE TABLE answers ({ID}, {SPACE}, lookup TEXT NOT NULL, answer TEXT NOT NULL)",
    "CREATE UNIQUE INDEX answers_by_lookup ON answers (space_id, lookup)",
    f"""CREATE TABLE answer_messages (
        {SPACE}, message_id BIGINT NOT NULL REFERENCES messages,
        answer_id BIGINT NOT NULL REFERENCES answers ON DELETE CASCADE, PRIMARY KEY (message_id, answer_id))""",
    "CREATE INDEX messages_by_answer ON answer_messages (answer_id)",
    trigger("message_deleted", "BEFORE DELETE ON messages", "1 = 1", _DROP_DERIVED),
    trigger("message_reworded", "AFTER UPDATE OF text ON messages", "OLD.text <> NEW.text", _DROP_DERIVED),
    trigger("chunk_deleted", "BEFORE DELETE ON chunks", "OLD.added_words IS NOT NULL", _FEED_BLOCKS),
)
