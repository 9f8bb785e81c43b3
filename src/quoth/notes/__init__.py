"""The vault and its graph."""
