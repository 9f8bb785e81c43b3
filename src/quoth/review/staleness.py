"""Whether a proposal still fits what it was made from."""

from quoth.model.errors import QuothError
from quoth.model.notes import Stale
from quoth.review.quotes import text_version
from quoth.store import Store
from quoth.vault import Vault


def why_stale(store: Store, vault: Vault, proposal_id: int) -> str | None:
    for ref, version, text in store.proposals.quoted_messages(proposal_id):
        if text_version(text) != version:
            return f"The message {ref} was edited after it was quoted."
    try:
        if files := store.proposals.files(proposal_id):
            vault.check(files)
    except Stale as error:
        return str(error)
    except (QuothError, OSError):  # A vault that is out of reach has not changed. Accepting reports it.
        return None
    return None
