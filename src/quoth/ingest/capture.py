"""`memory.capture(space)`: what hooks do with a coding agent's live conversation.

Every hook loads this module, and most need only a part of what it offers, so each part is imported where it is used.
"""

from functools import cached_property
from typing import TYPE_CHECKING

from quoth.chats.live_conversations import LiveConversation, LiveConversations, is_excluded
from quoth.store.scope import SpaceScope

if TYPE_CHECKING:
    from quoth.core.briefing import CompactedWork
    from quoth.core.profile import Portrait
    from quoth.derived.profile.checkout import Checkout
    from quoth.ingest.capture_exclusions import Exclusions
    from quoth.ingest.transcripts import CaptureResult

# A conversation that was seen more recently has its own hook at work, or one to come.
_QUIET_SECONDS = 60
# A turn is stored at its end, since the agent may yet be told to exclude it. One this old was probably broken off.
_TURN_SECONDS = 600
_LAST_RECORDS = 20
_LINGER_SECONDS = 7 * 24 * 3600


class Capture:
    """Stores the live transcripts of one space, and reads what a new conversation is told."""

    def __init__(self, scope: SpaceScope) -> None:
        self._scope = scope
        self.space = scope.space
        self.live_conversations = LiveConversations(scope)
        self.job_stamp = scope.folder / "last-job"

    @cached_property
    def exclusions(self) -> "Exclusions":
        """The projects and conversations that are not captured."""
        from quoth.ingest.capture_exclusions import Exclusions

        return Exclusions(self._scope, self.live_conversations)

    @property
    def changes(self) -> int:
        """How many changes the space has had. It only grows."""
        return self._scope.store.feed.head(self._scope.space_id)

    def checkout(self, folder: str) -> "Checkout":
        """Return the earlier sessions and hand-offs of the repository that `folder` is in."""
        from quoth.derived.profile.checkout import Checkout

        return Checkout(self._scope, folder)

    def compacted_work(self, live: LiveConversation) -> "CompactedWork | None":
        """Return the goal, plan, corrections and files of a running conversation, as far as it is stored.

        None if it is not stored, in the trash or excluded.
        """
        from quoth.derived.profile.checkout import compacted_work

        scope = self._scope
        found = scope.store.handoffs.conversations_called(scope.space_id, live.session) if live.session else []
        return compacted_work(scope, found[0]) if len(found) == 1 and not is_excluded(scope, live) else None

    def portrait(self, project: str | None = None) -> "Portrait":
        """Return the owner's profile fields, and the preferences that hold in a project, without their evidence."""
        from quoth.derived.profile import Profile
        from quoth.derived.profile.accepted import adopt_owners

        adopt_owners(self._scope)
        return Profile(self._scope, "hook").read(evidence=False).in_project(project)

    def take(self, live: LiveConversation) -> "CaptureResult":
        """Store what is new in a transcript. At a compaction or the end, see that there is a hand-off.

        Args:
            live: The conversation, as its hook saw it.

        Returns:
            How many records were added, and the lines that could not be read.

        Raises:
            Unreadable: The file is no transcript of a known host.
        """
        from quoth.ingest.transcripts import follow

        # This may be a fork, with copies of excluded turns that no hook has seen yet.
        if any(period.end is None for period in self._scope.store.captures.periods(self._scope.space_id)):
            self.exclusions.catch_up()
        captured = follow(self._scope, live)
        if captured.added and self._scope.store.preferences.lacking_messages(self._scope.space_id, 0):
            from quoth.derived.profile.placement import settle_evidence

            settle_evidence(self._scope)
        if live.moment in ("compact", "end") and captured.conversation_id and not is_excluded(self._scope, live):
            from quoth.derived.profile import Handoffs

            Handoffs(self._scope, "hook").ensure(captured.conversation_id)
        if live.owes_handoff and self.live_conversations.is_latest(live):
            self.live_conversations.note(live._replace(owes_handoff=False))
        return captured

    def lacks_reply(self, live: LiveConversation, captured: "CaptureResult", reply: str) -> bool:
        """Whether the reply with which the host says that a turn ended was not yet in its transcript."""
        if not reply.strip() or is_excluded(self._scope, live):
            return False
        id = captured.conversation_id
        last = next(self._scope.store.handoffs.last_said(id, 1, _LAST_RECORDS), None) if id else None
        # The host joins a reply's blocks, which may be stored apart.
        return not (last and last.role == "assistant" and reply.rstrip().endswith(last.text.strip()))

    def is_behind(self, live: LiveConversation) -> bool:
        """Whether a transcript has changed since it was last read to its end."""
        from quoth.ingest.transcripts import is_behind

        return is_behind(self._scope, live)

    def unfinished(self, *, quiet_only: bool = False) -> list[LiveConversation]:
        """List the conversations whose hook was cut short, or whose host wrote more after its last event.

        Those that are over and fully stored are dropped from the live ones on the way.

        Args:
            quiet_only: Leave out those that a hook saw in the last minute.
        """
        left = []
        for live in self.live_conversations.all():
            if (quiet_only and live.age < _QUIET_SECONDS) or (live.moment == "prompt" and live.age < _TURN_SECONDS):
                continue
            if live.owes_handoff or self.is_behind(live):
                left.append(live)
            elif live.age > (_QUIET_SECONDS if live.moment == "end" else _LINGER_SECONDS):
                self.live_conversations.drop(live)
        return left
