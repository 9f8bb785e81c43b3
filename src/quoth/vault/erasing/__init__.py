"""The vault's part in forgetting: finding the notes that cite or hold a text, and cleaning Quoth's own vault of it."""

from quoth.vault.erasing.erasure import erase, survey
from quoth.vault.erasing.finding import Unwanted

__all__ = ["Unwanted", "erase", "survey"]
