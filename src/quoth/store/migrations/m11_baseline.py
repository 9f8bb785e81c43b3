"""The baseline: the tables of format 11, the first that was released.

The order of tables and of columns is part of the format: copies and `INSERT ... VALUES` rely on it.
"""

from quoth.store.migrations.columns import ID, SPACE, Statement, trigger

_PROPOSAL = "proposal_id BIGINT NOT NULL REFERENCES proposals ON DELETE CASCADE"

_RECORD = (
    "CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    # Every transaction that erases text raises `erasures`. An index begun under a lower count may hold that text.
    f"""CREATE TABLE spaces (
        {ID}, name TEXT NOT NULL UNIQUE, feed_head BIGINT NOT NULL DEFAULT 0, erasures BIGINT NOT NULL DEFAULT 0)""",
    f"CREATE TABLE feed ({SPACE}, seq BIGINT NOT NULL, block_id BIGINT NOT NULL, PRIMARY KEY (space_id, seq))",
    # The refs of sessions that joined and of people who were merged.
    f"CREATE TABLE redirects (ref TEXT PRIMARY KEY, {SPACE}, target TEXT NOT NULL)",
    "CREATE INDEX redirects_by_target ON redirects (target)",
    # `checkout` is the project's main folder, noted at the time, since a worktree may be gone later.
    f"""CREATE TABLE conversations (
        {ID}, {SPACE}, ref TEXT NOT NULL UNIQUE, source TEXT NOT NULL, source_id TEXT,
        own_title TEXT, title TEXT NOT NULL DEFAULT '', file_name TEXT, folder TEXT, project TEXT,
        parent_source_id TEXT, shared_ids INTEGER NOT NULL DEFAULT 0,
        first_time BIGINT, last_time BIGINT, records BIGINT NOT NULL DEFAULT 0, trashed_at BIGINT, checkout TEXT)""",
    "CREATE UNIQUE INDEX conversations_by_source_id ON conversations (space_id, source_id, source)",
    """CREATE INDEX conversations_by_name ON conversations
        (space_id, source_id, source, substr(coalesce(nullif(own_title, ''), file_name, ''), 1, 100))
        WHERE source_id IS NULL""",
    # `digest` names the room rules under which the manifest was made. A write clears it.
    # `given_room` is the room that a live turn named.
    f"""CREATE TABLE sessions (
        {ID}, {SPACE}, conversation_id BIGINT NOT NULL REFERENCES conversations, ref TEXT NOT NULL UNIQUE,
        first_time BIGINT, last_time BIGINT, records BIGINT NOT NULL DEFAULT 0,
        digest TEXT, room TEXT, keywords TEXT, given_room TEXT)""",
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
    "CREATE INDEX blocked_handles ON handles (space_id, lookup) WHERE blocked = 1",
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

_GROUPS = (
    # The name is kept here as well as on the handle, since a nickname belongs to one group.
    # `state` is spoke, joined, left, assistant or erased. `state_at` is when a join or a leave was reported.
    f"""CREATE TABLE members (
        {SPACE}, conversation_id BIGINT NOT NULL REFERENCES conversations,
        handle_id BIGINT NOT NULL REFERENCES handles, name TEXT, named_at BIGINT, role TEXT,
        state TEXT NOT NULL, state_at BIGINT, active_at BIGINT, PRIMARY KEY (conversation_id, handle_id))""",
    "CREATE INDEX members_by_handle ON members (handle_id)",
    f"CREATE TABLE aliases ({SPACE}, alias TEXT NOT NULL, author_id TEXT NOT NULL, PRIMARY KEY (space_id, alias))",
    "CREATE INDEX aliases_by_author ON aliases (space_id, author_id)",
    # Only the platform's id of an erased turn, so that a second delivery or a quote does not bring it back.
    f"""CREATE TABLE retracted (
        {SPACE}, conversation_id BIGINT NOT NULL REFERENCES conversations ON DELETE CASCADE,
        turn_id TEXT NOT NULL, PRIMARY KEY (conversation_id, turn_id))""",
)

_PROFILE = (
    f"CREATE TABLE profile_fields ({SPACE}, name TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (space_id, name))",
    # `lookup` is the key without case and punctuation. `confidence` is that at `last_seen`, before any decay.
    f"""CREATE TABLE preferences (
        {ID}, {SPACE}, lookup TEXT NOT NULL, name TEXT NOT NULL, category TEXT NOT NULL, value TEXT NOT NULL,
        source TEXT NOT NULL, confidence DOUBLE PRECISION NOT NULL, sightings INTEGER NOT NULL,
        first_seen BIGINT NOT NULL, last_seen BIGINT NOT NULL, stated_at BIGINT)""",
    "CREATE UNIQUE INDEX preferences_by_lookup ON preferences (space_id, lookup)",
    # An agent that does not know its conversation leaves its project, by which that can be found later.
    f"""CREATE TABLE preference_evidence (
        {ID}, {SPACE}, preference_id BIGINT NOT NULL REFERENCES preferences ON DELETE CASCADE,
        action TEXT NOT NULL, source TEXT NOT NULL, time BIGINT NOT NULL, filed_by TEXT NOT NULL, project TEXT,
        conversation_id BIGINT REFERENCES conversations ON DELETE SET NULL,
        message_id BIGINT REFERENCES messages ON DELETE SET NULL)""",
    "CREATE INDEX evidence_by_preference ON preference_evidence (preference_id)",
    "CREATE INDEX evidence_by_message ON preference_evidence (message_id)",
    f"""CREATE TABLE handoffs (
        {ID}, {SPACE}, ref TEXT NOT NULL UNIQUE, conversation_id BIGINT REFERENCES conversations ON DELETE CASCADE,
        project TEXT, project_lookup TEXT, time BIGINT NOT NULL, automatic INTEGER NOT NULL,
        filed_by TEXT NOT NULL, checkout TEXT)""",
    "CREATE UNIQUE INDEX handoffs_by_conversation ON handoffs (conversation_id, automatic)",
    "CREATE INDEX handoffs_by_project ON handoffs (space_id, project_lookup, time)",
    # A quotation goes when its message does.
    f"""CREATE TABLE handoff_points (
        {ID}, {SPACE}, handoff_id BIGINT NOT NULL REFERENCES handoffs ON DELETE CASCADE, section TEXT NOT NULL,
        message_id BIGINT REFERENCES messages ON DELETE CASCADE, text TEXT NOT NULL)""",
    "CREATE INDEX points_by_handoff ON handoff_points (handoff_id)",
    "CREATE INDEX points_by_message ON handoff_points (message_id)",
)

_CAPTURE = (
    # `position` is the source's own bookmark, and can hold a title or a queued prompt. Deleting a row loses nothing.
    # `size` is the file's when it was last read to its end.
    f"""CREATE TABLE captures (
        {SPACE}, transcript TEXT NOT NULL, source TEXT NOT NULL, position TEXT NOT NULL, size BIGINT,
        conversation_id BIGINT REFERENCES conversations ON DELETE SET NULL, PRIMARY KEY (space_id, transcript))""",
    # `name` is a project, or the host's id of a conversation. A row stays after `ended_at`, to keep its period out.
    # `folder` is set if the project was named by one.
    f"""CREATE TABLE exclusions (
        {ID}, {SPACE}, kind TEXT NOT NULL, name TEXT NOT NULL, folder TEXT,
        started_at BIGINT NOT NULL, ended_at BIGINT)""",
    "CREATE INDEX exclusions_by_space ON exclusions (space_id)",
    # Hashed ids of the turns that an exclusion kept out.
    f"CREATE TABLE withheld ({SPACE}, turn_key BIGINT NOT NULL, PRIMARY KEY (space_id, turn_key))",
)

_TOKENS = (
    f"""CREATE TABLE tokens (
        {ID}, {SPACE}, ref TEXT NOT NULL UNIQUE, name TEXT NOT NULL, hash TEXT NOT NULL UNIQUE,
        created_at BIGINT NOT NULL)""",
)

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

_SUMMARIES = (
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

_REVIEW = (
    # `identity` is a hash of evidence, kind and content. One that entered the profile goes with its preference.
    f"""CREATE TABLE proposals (
        {ID}, {SPACE}, ref TEXT NOT NULL UNIQUE, identity TEXT NOT NULL, kind TEXT NOT NULL, status TEXT NOT NULL,
        summary TEXT NOT NULL, details TEXT NOT NULL, diff TEXT, proposed_by TEXT NOT NULL,
        proposed_at BIGINT NOT NULL, decided_by TEXT, decided_at BIGINT, result TEXT, notice TEXT,
        preference_id BIGINT REFERENCES preferences ON DELETE CASCADE)""",
    "CREATE UNIQUE INDEX proposals_by_identity ON proposals (space_id, identity)",
    "CREATE INDEX proposals_by_status ON proposals (space_id, status)",
    "CREATE INDEX proposals_by_preference ON proposals (preference_id)",
    # Each piece hangs on the one before, and the proposal on the last: so it goes when any of its messages does.
    # `version` is a hash of the message's text when it was quoted.
    f"""CREATE TABLE proposal_evidence (
        {ID}, {SPACE}, {_PROPOSAL}, message_id BIGINT NOT NULL REFERENCES messages ON DELETE CASCADE,
        previous_id BIGINT REFERENCES proposal_evidence ON DELETE CASCADE,
        version TEXT NOT NULL, quote TEXT NOT NULL)""",
    # Added afterwards, since the two tables point at each other.
    "ALTER TABLE proposals ADD COLUMN last_evidence_id BIGINT REFERENCES proposal_evidence ON DELETE CASCADE",
    "CREATE INDEX proposals_by_last_evidence ON proposals (last_evidence_id)",
    "CREATE INDEX proposal_evidence_by_proposal ON proposal_evidence (proposal_id)",
    "CREATE INDEX proposal_evidence_by_message ON proposal_evidence (message_id)",
    "CREATE INDEX proposal_evidence_by_previous ON proposal_evidence (previous_id)",
    f"""CREATE TABLE proposal_files (
        {SPACE}, {_PROPOSAL}, path TEXT NOT NULL, version TEXT, content TEXT, PRIMARY KEY (proposal_id, path))""",
    # The journal: a proposal that a human accepted, and whose files may not all be written yet.
    f"""CREATE TABLE intents (
        {SPACE}, {_PROPOSAL} PRIMARY KEY, what TEXT NOT NULL, why TEXT NOT NULL,
        decided_by TEXT NOT NULL, decided_at BIGINT NOT NULL)""",
    f"""CREATE TABLE intent_files (
        {SPACE}, proposal_id BIGINT NOT NULL REFERENCES intents ON DELETE CASCADE, path TEXT NOT NULL,
        version TEXT, content TEXT, earlier TEXT, PRIMARY KEY (proposal_id, path))""",
    f"CREATE TABLE tasks ({SPACE}, {_PROPOSAL} PRIMARY KEY, ref TEXT NOT NULL UNIQUE, closed_at BIGINT)",
    # A mention has no subject.
    f"""CREATE TABLE links (
        {SPACE}, {_PROPOSAL} PRIMARY KEY, subject_id BIGINT REFERENCES people ON DELETE CASCADE,
        object_id BIGINT NOT NULL REFERENCES people ON DELETE CASCADE)""",
    "CREATE INDEX links_by_space ON links (space_id)",
    "CREATE INDEX links_by_subject ON links (subject_id)",
    "CREATE INDEX links_by_object ON links (object_id)",
    # The messages that a deleted preference stood on. Nothing of its words is kept.
    f"""CREATE TABLE deleted_preferences (
        {SPACE}, message_id BIGINT PRIMARY KEY REFERENCES messages ON DELETE CASCADE)""",
)

_LABELS = (
    f"""CREATE TABLE labels (
        {SPACE}, message_id BIGINT NOT NULL REFERENCES messages ON DELETE CASCADE, label TEXT NOT NULL,
        PRIMARY KEY (message_id, label))""",
    "CREATE INDEX labels_by_name ON labels (space_id, label)",
)

_PROPOSAL_DIGEST = f"{SPACE}, {_PROPOSAL}, digest TEXT NOT NULL, PRIMARY KEY (proposal_id, digest)"
_CURATOR = (
    # `digest` is a hash of one version of a note, or of a page of messages. No text is kept.
    f"CREATE TABLE curated ({SPACE}, digest TEXT NOT NULL, PRIMARY KEY (space_id, digest))",
    # What was being read when a proposal was made.
    f"CREATE TABLE curated_proposals ({_PROPOSAL_DIGEST})",
    # Hashes of what a proposal asks for, and of the notes and messages that it is about.
    f"CREATE TABLE proposal_marks ({_PROPOSAL_DIGEST})",
    "CREATE INDEX proposal_marks_by_digest ON proposal_marks (space_id, digest)",
)

_FORGETTING = (
    # Hashes of the sources' own ids of forgotten messages, and of conversations whose labels were forgotten.
    f"CREATE TABLE forgotten_ids ({SPACE}, id_key BIGINT NOT NULL, PRIMARY KEY (space_id, id_key))",
    # Forgotten messages that had no such id. They outlive their conversation, so they point at it by ref.
    # `after_ref` is the nearest earlier message that stayed. The keys are hashes of a chat's id and of a file's name.
    f"""CREATE TABLE forgotten_places (
        {SPACE}, conversation_ref TEXT NOT NULL, number BIGINT NOT NULL, source TEXT NOT NULL, chat_key BIGINT,
        file_key BIGINT, after_ref TEXT, clock BIGINT, kind TEXT NOT NULL, role TEXT NOT NULL, handle_ref TEXT,
        PRIMARY KEY (space_id, conversation_ref, number))""",
    "CREATE INDEX forgotten_places_by_clock ON forgotten_places (source, space_id, clock)",
)

# What workers share through the record. With SQLite these tables stay empty, and the home's files hold it.
_SHARED = (
    f"""CREATE TABLE member_notes (
        {SPACE}, member_id TEXT NOT NULL, text TEXT NOT NULL, PRIMARY KEY (space_id, member_id))""",
    # `model` is its fingerprint, `digest` that of a message's text, and `rows` has a vector for each passage.
    # `seq` is the last change of the batch that made them: workers copy in that order.
    f"""CREATE TABLE vectors (
        {SPACE}, model TEXT NOT NULL, digest BIGINT NOT NULL, seq BIGINT NOT NULL, rows BLOB NOT NULL,
        PRIMARY KEY (space_id, model, digest))""",
    "CREATE INDEX vectors_in_order ON vectors (space_id, model, seq)",
    f"""CREATE TABLE vector_heads (
        {SPACE}, model TEXT NOT NULL, seq BIGINT NOT NULL, erasures BIGINT NOT NULL, PRIMARY KEY (space_id, model))""",
)

STATEMENTS: tuple[Statement, ...] = (
    *_RECORD,
    *_GROUPS,
    *_PROFILE,
    *_CAPTURE,
    *_TOKENS,
    *_SUMMARIES,
    *_REVIEW,
    *_LABELS,
    *_CURATOR,
    *_FORGETTING,
    *_SHARED,
)
