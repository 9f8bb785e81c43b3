"""Format 12."""

from quoth.store.migrations.columns import Statement

# The kind under which a conversation is shared with coding agents. Its source declares it, or else it is 'other'.
_SHARING = (
    "ALTER TABLE conversations ADD COLUMN shared_as TEXT NOT NULL DEFAULT 'other'",
    """UPDATE conversations SET shared_as = CASE
        WHEN source IN ('claude-code', 'codex', 'gemini-cli', 'cursor') THEN 'coding'
        WHEN source IN ('chatgpt', 'claude-ai', 'plain')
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

STATEMENTS: tuple[Statement, ...] = (*_SHARING,)
