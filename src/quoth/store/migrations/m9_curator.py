"""What the curator has seen."""

from quoth.store.migrations.columns import SPACE

# `digest` is a hash of one version of a note, or of the refs of some messages. No text is kept.
STATEMENTS: tuple[str, ...] = (f"CREATE TABLE curated ({SPACE}, digest TEXT NOT NULL, PRIMARY KEY (space_id, digest))",)
