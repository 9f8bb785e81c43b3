"""What is known of the owner, and where each conversation left the work."""

from typing import TYPE_CHECKING

from quoth.core.exports import lazy_exports

if TYPE_CHECKING:
    from quoth.derived.profile.handoffs import Handoffs
    from quoth.derived.profile.preferences import Profile
else:
    __getattr__ = lazy_exports(__name__, handoffs=["Handoffs"], preferences=["Profile"])

__all__ = ["Handoffs", "Profile"]
