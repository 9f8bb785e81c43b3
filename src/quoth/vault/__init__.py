"""Lasting knowledge as a folder of Markdown notes."""

from quoth.vault.files import Listing, Stamp
from quoth.vault.notes import AgentNotes, Vault
from quoth.vault.parsing import fold, parse_note, path_ref, title_of
from quoth.vault.resolving import Resolver, is_note, name_key, names_attachment

__all__ = [
    "AgentNotes",
    "Listing",
    "Resolver",
    "Stamp",
    "Vault",
    "fold",
    "is_note",
    "name_key",
    "names_attachment",
    "parse_note",
    "path_ref",
    "title_of",
]
