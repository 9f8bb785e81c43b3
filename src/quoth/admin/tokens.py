"""`memory.tokens`: bearer tokens, each bound to one space or to the end users."""

import builtins
import hashlib
import secrets
from datetime import UTC, datetime, timedelta

from quoth.core.errors import Ambiguous, InvalidInput, NotFound
from quoth.core.names import DEFAULT_SPACE
from quoth.core.records import Token
from quoth.core.times import bound, now_micros
from quoth.store.scope import Feature

_LONGEST_NAME = 100
# Longer would pass the end of the calendar.
_LONGEST_LIFE = timedelta(days=365_000)


class Tokens(Feature):
    """The tokens with which agents reach a running server."""

    def create(
        self,
        name: str,
        *,
        space: str | None = None,
        users: bool = False,
        read_only: bool = False,
        expires: datetime | timedelta | None = None,
    ) -> tuple[Token, str]:
        """Create a token for one space, or for an app that serves many users.

        Args:
            name: Recorded with whatever the token's agent files.
            space: The only space that it opens. None means the `space` setting.
            users: Make it open, in the JSON API, the end user that each request names, and no named space.
            read_only: Let it search and read, but change nothing.
            expires: When it stops working, or how long from now. A naive time is in the user's zone.

        Returns:
            The token and its secret. Only a hash of the secret is stored, so it cannot be shown again.

        Raises:
            InvalidInput: The name is empty or has more than 100 characters, `expires` has passed, or both `space` and
                `users` are given.
        """
        if not 0 < len(name.strip()) <= _LONGEST_NAME:
            raise InvalidInput(f"A token needs a name of up to {_LONGEST_NAME} characters, such as the agent's.")
        if users and space is not None:
            raise InvalidInput("A token opens either one space or the end users. Leave out one of the two.")
        store, end, secret = self._store, self._end(expires), f"quoth_{secrets.token_hex(24)}"
        with store.transaction(filed := DEFAULT_SPACE if users else self._space(space)):
            store.tokens.add(store.spaces.ensure(filed), name.strip(), _hash(secret), users, read_only, end)
            token = store.tokens.by_hash(_hash(secret))
        assert token
        return token, secret

    def list(self, *, space: str | None = None) -> builtins.list[Token]:
        """List the tokens.

        Args:
            space: Only this space's. None means those of all spaces.

        Returns:
            The tokens, without their secrets.
        """
        return [token for token in self._store.tokens.all() if space in (None, token.space)]

    def revoke(self, token: str, *, space: str | None = None) -> Token:
        """Revoke a token. It stops working at once, in running servers too.

        Args:
            token: Its ref or its name.
            space: Where to look for it. None means all spaces.

        Returns:
            The token that was revoked.

        Raises:
            NotFound: No token has that ref or name.
            Ambiguous: Several have that name.
        """
        found = [each for each in self.list(space=space) if token in (each.ref, each.name)]
        if not found:
            raise NotFound("No token has that ref or name. `quoth tokens` lists them.")
        if len(found) > 1:
            raise Ambiguous(f"Several tokens have that name. Name one by ref: {', '.join(each.ref for each in found)}.")
        with self._store.transaction(DEFAULT_SPACE if found[0].users else found[0].space):
            self._store.tokens.delete(found[0].ref)
        return found[0]

    def verify(self, secret: str) -> Token | None:
        """Find the token that a secret belongs to.

        Args:
            secret: What a client presented.

        Returns:
            The token, or None if the secret is wrong, revoked or expired.
        """
        token = self._store.tokens.by_hash(_hash(secret))
        return token if token and not (token.expires and token.expires <= datetime.now(UTC)) else None

    def _end(self, expires: datetime | timedelta | None) -> int | None:
        if not isinstance(expires, datetime | timedelta | None):
            raise InvalidInput(f"`expires` must be a datetime or a timedelta, not {expires!r:.80}.")
        if isinstance(expires, timedelta):
            expires = datetime.now(UTC) + max(min(expires, _LONGEST_LIFE), timedelta())
        if (end := bound(expires, self._settings.zone)) is not None and end <= now_micros():
            raise InvalidInput("That token would have expired already. Give a time to come.")
        return end


def _hash(secret: str) -> str:
    # The secret has 192 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode("utf-8", "replace")).hexdigest()
