"""What the curator has seen, and what it made of it."""

from quoth.store.migrations.columns import SPACE

_OF_PROPOSAL = f"""{SPACE}, proposal_id BIGINT NOT NULL REFERENCES proposals ON DELETE CASCADE,
    digest TEXT NOT NULL, PRIMARY KEY (proposal_id, digest)"""

STATEMENTS: tuple[str, ...] = (
    # `digest` is a hash of one version of a note, or of a page of messages. No text is kept.
    f"CREATE TABLE curated ({SPACE}, digest TEXT NOT NULL, PRIMARY KEY (space_id, digest))",
    # What was being read when a proposal was made.
    f"CREATE TABLE curated_proposals ({_OF_PROPOSAL})",
    # Hashes of what a proposal asks for, and of the notes and messages that it is about.
    f"CREATE TABLE proposal_marks ({_OF_PROPOSAL})",
    "CREATE INDEX proposal_marks_by_digest ON proposal_marks (space_id, digest)",
)
