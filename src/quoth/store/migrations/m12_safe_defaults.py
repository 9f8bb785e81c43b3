"""Kinds of sharing, keys that join a chat's forms, fingerprints of forgotten runs, and readers' versions."""

from quoth.store.migrations.columns import ByDialect, Statement

# The kind under which a conversation is shared with coding agents. Its source declares it, or else it is 'other'.
_SHARING = (
    "ALTER TABLE conversations ADD COLUMN shared_as TEXT NOT NULL DEFAULT 'other'",
    """UPDATE conversations SET shared_as = CASE
        WHEN source IN ('claude-code', 'codex', 'gemini-cli', 'cursor', 'opencode', 'copilot-cli', 'vscode-chat',
            'cline', 'specstory') THEN 'coding'
        WHEN source IN ('chatgpt', 'claude-ai', 'gemini-takeout', 'pi', 'plain')
            THEN CASE WHEN folder IS NULL THEN 'ai-chats' ELSE 'coding' END
        WHEN source IN ('whatsapp', 'telegram', 'signal', 'imessage', 'slack', 'discord', 'meta', 'linkedin')
            THEN 'chats'
        WHEN source = 'email' THEN 'mail'
        WHEN source IN ('transcripts', 'minutes') THEN 'meetings'
        WHEN source <> 'live' THEN 'other'
        WHEN records > 0 AND NOT EXISTS (
            SELECT 1 FROM messages m WHERE m.conversation_id = conversations.id AND m.filed_by <> 'mcp') THEN 'coding'
        ELSE 'bots' END""",
    "CREATE INDEX private_conversations ON conversations (shared_as, space_id) WHERE shared_as <> 'coding'",
)

# Every message of a source with several forms of export gets the key by which the other forms find it.
_KEYED = "CASE kind WHEN 'message' THEN 'message:' || text ELSE kind END"
_SET_KEYS = """UPDATE messages SET match_key = {} WHERE (match_key IS NOT NULL OR source_id IS NOT NULL)
    AND conversation_id IN (SELECT id FROM conversations WHERE source IN ('telegram', 'signal', 'imessage'))"""
_FORMS = ByDialect(
    _SET_KEYS.format(f"sha_key({_KEYED})"),
    _SET_KEYS.format(f"('x' || left(encode(sha256(convert_to({_KEYED}, 'UTF8')), 'hex'), 16))::bit(64)::bigint"),
)

# What `core.markers.Marker` has gained. `file_key` now has eight bits; the rows of format 11 keep their 32.
_MARKERS = (
    "ALTER TABLE forgotten_places ADD COLUMN id_key BIGINT",
    "ALTER TABLE forgotten_places ADD COLUMN utc_offset INTEGER",
    "ALTER TABLE forgotten_places ADD COLUMN reader_version INTEGER NOT NULL DEFAULT 1",
    "ALTER TABLE forgotten_places ADD COLUMN salt BIGINT",
    "ALTER TABLE forgotten_places ADD COLUMN fingerprint BIGINT",
    "CREATE INDEX forgotten_places_by_chat ON forgotten_places (space_id, chat_key) WHERE chat_key IS NOT NULL",
    # These digests could confirm a guess of words that were forgotten.
    *(
        f"DELETE FROM {table} WHERE space_id IN (SELECT id FROM spaces WHERE erasures > 0)"
        for table in ("curated", "curated_proposals")
    ),
)

# The version of its source that last read a message. A later one corrects it.
_READERS = "ALTER TABLE messages ADD COLUMN reader_version INTEGER NOT NULL DEFAULT 1"

STATEMENTS: tuple[Statement, ...] = (*_SHARING, _FORMS, *_MARKERS, _READERS)
