"""Rosters, alias ids, retracted turns, and the room that a live turn named."""

from quoth.store.migrations.columns import SPACE

STATEMENTS: tuple[str, ...] = (
    "ALTER TABLE sessions ADD COLUMN given_room TEXT",
    "CREATE INDEX blocked_handles ON handles (space_id, lookup) WHERE blocked = 1",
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
