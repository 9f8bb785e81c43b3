"""What is known of the owner, and where each conversation left the work."""

from quoth.profile.handoffs import Handoffs
from quoth.profile.preferences import Profile

__all__ = ["Handoffs", "Profile"]
