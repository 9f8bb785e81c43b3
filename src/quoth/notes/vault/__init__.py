"""Lasting knowledge as a folder of Markdown notes."""

from quoth.notes.vault.api import AgentNotes, Vault

__all__ = ["AgentNotes", "Vault"]
