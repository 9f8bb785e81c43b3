"""What is known of the owner, and where each conversation left the work."""

from quoth.derived.profile.handoffs import Handoffs
from quoth.derived.profile.preferences import Profile

__all__ = ["Handoffs", "Profile"]
