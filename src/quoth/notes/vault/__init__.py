"""Lasting knowledge as a folder of Markdown notes."""

from typing import TYPE_CHECKING

from quoth.core.exports import lazy_exports

if TYPE_CHECKING:
    from quoth.notes.vault.api import AgentNotes, Vault
else:
    __getattr__ = lazy_exports(__name__, api=["AgentNotes", "Vault"])

__all__ = ["AgentNotes", "Vault"]
