"""The JSON API: `memory.agent(space)` for other languages."""
