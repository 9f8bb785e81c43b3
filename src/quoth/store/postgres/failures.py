"""PostgreSQL's errors in our words."""

import psycopg

from quoth.model.errors import Busy, Interrupted, QuothError, StoreError
from quoth.store.database import WAIT_SECONDS

_ADVICE = {
    "25006": "cannot be written: it is read-only. Name the primary server",
    "3F000": "lacks the schema that its URL names",
    "42501": "refused: {reason}. Make the URL's user the owner of the database",
    "53100": "cannot grow: its disk is full. Free some space and run this again",
    "54000": "cannot hold this: {reason}. Ids and names must be under 2,000 bytes there",
}


def is_lost(error: psycopg.Error) -> bool:
    """Whether the connection is gone: the server stopped, ended the session or did not answer."""
    state = error.sqlstate
    return isinstance(error, psycopg.OperationalError) if state is None else state.startswith(("08", "57P", "25P03"))


def explained(error: psycopg.Error, place: str) -> QuothError:
    # The rest of the server's message can quote a row.
    reason, state = error.diag.message_primary or str(error).partition("\n")[0], error.sqlstate or ""
    if is_lost(error):
        return Interrupted(
            f"The connection to {place} was lost or fell silent, and the step under way was not stored. Try again."
        )
    if state.startswith("40"):
        return Interrupted(f"{place} undid a write that collided with another. Try again.")
    if state == "55P03":
        return Busy(f"Another worker has been writing to {place} for {WAIT_SECONDS} seconds. Try again.")
    return StoreError(
        f"The database {place} {_ADVICE.get(state, 'could not be used: {reason}').format(reason=reason)}."
    )
