"""Preferences, profile fields and hand-offs."""

from quoth.store.migrations.columns import ID, SPACE

STATEMENTS: tuple[str, ...] = (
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
        filed_by TEXT NOT NULL)""",
    "CREATE UNIQUE INDEX handoffs_by_conversation ON handoffs (conversation_id, automatic)",
    "CREATE INDEX handoffs_by_project ON handoffs (space_id, project_lookup, time)",
    # A quotation goes when its message does.
    f"""CREATE TABLE handoff_points (
        {ID}, {SPACE}, handoff_id BIGINT NOT NULL REFERENCES handoffs ON DELETE CASCADE, section TEXT NOT NULL,
        message_id BIGINT REFERENCES messages ON DELETE CASCADE, text TEXT NOT NULL)""",
    "CREATE INDEX points_by_handoff ON handoff_points (handoff_id)",
    "CREATE INDEX points_by_message ON handoff_points (message_id)",
)
