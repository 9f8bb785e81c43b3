"""Adapters for agent frameworks. Each is a module, and needs the extra of its name."""
