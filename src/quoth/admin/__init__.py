"""Forget, check, backup, export, migrate and tokens: what only the owner may do."""
