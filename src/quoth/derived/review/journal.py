"""The journal that makes an acceptance or its undo safe against a crash, when it writes to both database and vault."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from quoth.core.errors import Busy, Locked, QuothError
from quoth.core.notes import Applied, FileChange, NoteChange, Stale
from quoth.core.times import SECOND, now_micros
from quoth.notes.vault import Vault
from quoth.notes.vault.files import current
from quoth.notes.vault.parser import version_of
from quoth.store.proposals import Intent
from quoth.store.scope import SpaceScope
from quoth.store.undos import WrittenFile
from quoth.text.secrets import mask

_LOCK_SECONDS = 120
_COMMITS_SEARCHED = 200


class Journal:
    """Accepts across database and vault: records the intent, writes the files, then records the acceptance.

    Whoever holds the lock and finds an intent knows that its writer died, and finishes it or takes it back.
    """

    def __init__(self, scope: SpaceScope, vault: Vault) -> None:
        self._scope = scope
        self._store = scope.store
        self._proposals = scope.store.proposals
        self._vault = vault

    def recover(self) -> None:
        """Finish or take back any acceptance that was interrupted."""
        # A worker without the vault leaves this to the machine that has it.
        may_finish = not self._store.is_shared or self._vault.folder.is_dir()
        if may_finish and self._proposals.intents.unfinished(self._scope.space_id):
            with self.deciding():
                pass

    @contextmanager
    def deciding(self) -> Iterator[None]:
        """Hold the space's lock for decisions, after recovering what was left half done."""
        with ExitStack() as held:
            try:
                held.enter_context(self._store.lock(f"review-{self._scope.space_id}", _LOCK_SECONDS))
            except Locked:
                raise Busy("Another review has been applying a proposal for two minutes. Try again.") from None
            for intent in self._proposals.intents.unfinished(self._scope.space_id):
                self._resume(intent)
            yield

    def write(
        self,
        proposal_id: int,
        files: Sequence[FileChange],
        what: str,
        why: str,
        by: str,
        redo: Sequence[FileChange] = (),
    ) -> None:
        """Accept a proposal, or undo an accepted one, inside `deciding`.

        `why` must end with its ref, by which the commit is found. An undone change waits again as `redo`.
        """
        self._vault.check(files)
        earlier = {file.path: current(self._vault.folder, file.path) for file in files}
        intent = Intent(proposal_id, what, why, by, now_micros(), files, earlier)
        with self._store.transaction(self._scope.space):
            if self._is_undo(intent):
                self._proposals.set_files(self._scope.space_id, proposal_id, redo)
            else:
                self._proposals.reopen(proposal_id)
            self._proposals.intents.open(self._scope.space_id, intent)
        if failure := self._carry_out(intent):
            raise failure

    def _resume(self, intent: Intent) -> None:
        # With the vault out of reach nothing can be told, so the intent stays.
        self._vault.check_folder()
        # Looked for first: the notes may have been edited, or the commit undone, since it was made.
        last = self._last_commit(intent)
        # One from an earlier acceptance or undo of the same proposal does not count.
        if (
            last
            and last.why.split()[-2:] == intent.why.split()[-2:]
            and last.time.timestamp() >= intent.decided_at // SECOND
        ):
            self._finish(intent, Applied(last.commit, None))
        else:
            self._carry_out(intent)

    def _carry_out(self, intent: Intent) -> Exception | None:
        """Write the files. Returns the error, if the change had to be taken back."""
        is_undo = self._is_undo(intent)
        undoes = last.commit if is_undo and (last := self._last_commit(intent)) else None
        try:
            applied = self._vault.apply(
                intent.files, what=intent.what, why=intent.why, author=intent.decided_by, undoes=undoes
            )
        except (QuothError, OSError) as error:
            self._take_back(intent)
            with self._store.transaction(self._scope.space):
                self._proposals.intents.close(intent.proposal_id)
                if is_undo:
                    self._proposals.set_files(self._scope.space_id, intent.proposal_id, ())
                elif isinstance(error, Stale):
                    self._proposals.mark_stale(intent.proposal_id, str(error))
            return error
        self._finish(intent, applied)
        return None

    def _finish(self, intent: Intent, applied: Applied) -> None:
        id, proposals = intent.proposal_id, self._proposals
        with self._store.transaction(self._scope.space):
            waiting = proposals.files(id)
            if self._is_undo(intent):
                proposals.reopen(id, mask(self._vault.diff(waiting)) or None)
            else:
                result = applied.commit if waiting else intent.files[0].path
                proposals.accept(id, intent.decided_by, intent.decided_at, result, applied.notice)
                written = (WrittenFile(file.path, intent.earlier[file.path], file.content) for file in intent.files)
                proposals.undos.keep(self._scope.space_id, id, files=[f for f in written if f.before != f.after])
            proposals.intents.close(id)

    def _is_undo(self, intent: Intent) -> bool:
        return self._proposals.status(intent.proposal_id) == "accepted"

    def _take_back(self, intent: Intent) -> None:
        """Restore the files that are as this change left them. One that was edited since is the user's."""
        written = [
            FileChange(file.path, None if file.content is None else version_of(file.content), earlier)
            for file in intent.files
            if (earlier := intent.earlier[file.path]) != file.content
            and current(self._vault.folder, file.path) == file.content
        ]
        if written:
            self._vault.apply(written, what=f"Take back: {intent.what}", why="It could not be finished.")

    def _last_commit(self, intent: Intent) -> NoteChange | None:
        mark = intent.why.split()[-1]
        with suppress(QuothError):  # A vault need not be under git.
            changes = self._vault.history(limit=_COMMITS_SEARCHED)
            return next((each for each in changes if each.by_quoth and each.why.endswith(mark)), None)
        return None
