"""Live turns, and groups: who is in them, who said what, and what a bot is told."""
