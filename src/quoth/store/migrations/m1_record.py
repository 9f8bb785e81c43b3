"""Conversations, sessions, messages, handles, people, imports and the change feed."""

from quoth.store.migrations.columns import ID, SPACE

STATEMENTS = (
    "CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    f"CREATE TABLE spaces ({ID}, name TEXT NOT NULL UNIQUE, feed_head BIGINT NOT NULL DEFAULT 0)",
    f"CREATE TABLE feed ({SPACE}, seq BIGINT NOT NULL, block_id BIGINT NOT NULL, PRIMARY KEY (space_id, seq))",
    # The refs of sessions that joined and of people who were merged.
    f"CREATE TABLE redirects (ref TEXT PRIMARY KEY, {SPACE}, target TEXT NOT NULL)",
    "CREATE INDEX redirects_by_target ON redirects (target)",
    f"""CREATE TABLE conversations (
        {ID}, {SPACE}, ref TEXT NOT NULL UNIQUE, source TEXT NOT NULL, source_id TEXT,
        own_title TEXT, title TEXT NOT NULL DEFAULT '', file_name TEXT, folder TEXT, project TEXT,
        parent_source_id TEXT, shared_ids INTEGER NOT NULL DEFAULT 0,
        first_time BIGINT, last_time BIGINT, records BIGINT NOT NULL DEFAULT 0, trashed_at BIGINT)""",
    "CREATE UNIQUE INDEX conversations_by_source_id ON conversations (space_id, source_id, source)",
    """CREATE INDEX conversations_by_name ON conversations
        (space_id, source_id, source, substr(coalesce(nullif(own_title, ''), file_name, ''), 1, 100))
        WHERE source_id IS NULL""",
    # `digest` names the room rules under which the manifest was made. A write clears it.
    f"""CREATE TABLE sessions (
        {ID}, {SPACE}, conversation_id BIGINT NOT NULL REFERENCES conversations, ref TEXT NOT NULL UNIQUE,
        first_time BIGINT, last_time BIGINT, records BIGINT NOT NULL DEFAULT 0,
        digest TEXT, room TEXT, keywords TEXT)""",
    "CREATE INDEX sessions_by_conversation ON sessions (conversation_id)",
    "CREATE INDEX sessions_by_time ON sessions (space_id, last_time)",
    # A block is a bounded run of one session's messages: the unit of the feed and of ranking.
    f"CREATE TABLE blocks ({ID}, {SPACE}, session_id BIGINT NOT NULL REFERENCES sessions)",
    "CREATE INDEX blocks_by_session ON blocks (session_id)",
    f"""CREATE TABLE people (
        {ID}, {SPACE}, ref TEXT NOT NULL UNIQUE, name TEXT NOT NULL, kind TEXT NOT NULL,
        is_owner INTEGER NOT NULL DEFAULT 0)""",
    "CREATE INDEX people_by_space ON people (space_id)",
    "CREATE UNIQUE INDEX one_owner ON people (space_id) WHERE is_owner = 1",
    f"""CREATE TABLE handles (
        {ID}, {SPACE}, ref TEXT NOT NULL UNIQUE, source TEXT NOT NULL, lookup TEXT NOT NULL,
        author_id TEXT, conversation_id BIGINT REFERENCES conversations, name TEXT, named_at BIGINT,
        person_id BIGINT REFERENCES people, settled INTEGER NOT NULL DEFAULT 0, blocked INTEGER NOT NULL DEFAULT 0)""",
    "CREATE UNIQUE INDEX handles_by_lookup ON handles (space_id, source, lookup)",
    "CREATE INDEX handles_by_person ON handles (person_id) WHERE person_id IS NOT NULL",
    "CREATE INDEX handles_by_conversation ON handles (conversation_id) WHERE conversation_id IS NOT NULL",
    f"""CREATE TABLE participants (
        {SPACE}, conversation_id BIGINT NOT NULL REFERENCES conversations,
        handle_id BIGINT NOT NULL REFERENCES handles, records BIGINT NOT NULL,
        PRIMARY KEY (conversation_id, handle_id))""",
    "CREATE INDEX participants_by_handle ON participants (handle_id)",
    # `signature` is the options under which the file was read. `summary` is set once all of it is stored.
    f"""CREATE TABLE imports (
        {ID}, {SPACE}, ref TEXT NOT NULL UNIQUE, file TEXT NOT NULL, hash TEXT NOT NULL, signature TEXT NOT NULL,
        started_at BIGINT NOT NULL, summary TEXT)""",
    "CREATE INDEX imports_by_hash ON imports (hash)",
    f"""CREATE TABLE imported_conversations (
        {SPACE}, import_id BIGINT NOT NULL REFERENCES imports,
        conversation_id BIGINT NOT NULL REFERENCES conversations, PRIMARY KEY (import_id, conversation_id))""",
    # `position` is the source's order, with gaps to insert into. `wall` is the raw clock of a time without a zone.
    # `match_key` finds a message across conversations: a hash of a fork-shared id, or of the text if it has no id.
    f"""CREATE TABLE messages (
        {ID}, {SPACE}, conversation_id BIGINT NOT NULL REFERENCES conversations,
        block_id BIGINT NOT NULL REFERENCES blocks, position BIGINT NOT NULL, ref TEXT NOT NULL UNIQUE,
        source_id TEXT, match_key BIGINT, kind TEXT NOT NULL, role TEXT NOT NULL,
        handle_id BIGINT REFERENCES handles, author TEXT, time BIGINT, utc_offset INTEGER, wall BIGINT,
        reply_to TEXT, thread TEXT, edited INTEGER NOT NULL, edited_at BIGINT,
        import_id BIGINT REFERENCES imports, filed_by TEXT NOT NULL, meta TEXT, text TEXT NOT NULL)""",
    "CREATE INDEX messages_in_order ON messages (conversation_id, position)",
    "CREATE INDEX messages_by_block ON messages (block_id, position)",
    "CREATE UNIQUE INDEX messages_by_source_id ON messages (conversation_id, source_id) WHERE source_id IS NOT NULL",
    "CREATE INDEX messages_by_match_key ON messages (space_id, match_key) WHERE match_key IS NOT NULL",
    f"""CREATE TABLE revisions (
        {SPACE}, message_id BIGINT NOT NULL REFERENCES messages, number INTEGER NOT NULL, text TEXT NOT NULL,
        PRIMARY KEY (message_id, number))""",
)
