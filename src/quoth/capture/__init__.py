"""Live transcripts of coding agents, and what the owner excluded."""

from quoth.capture.live import Capture

__all__ = ["Capture"]
