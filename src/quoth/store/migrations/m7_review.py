"""Proposals, decisions, tasks and confirmed links."""

from quoth.store.migrations.columns import ID, SPACE

_PROPOSAL = "proposal_id BIGINT NOT NULL REFERENCES proposals ON DELETE CASCADE"

STATEMENTS: tuple[str, ...] = (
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
