"""`memory.tokens`: bearer tokens, each bound to one space."""

import builtins
import hashlib
import secrets

from quoth.core.errors import Ambiguous, InvalidInput, NotFound
from quoth.core.records import Token
from quoth.store.scope import Feature

_LONGEST_NAME = 100


class Tokens(Feature):
    """The tokens with which agents reach a running server."""

    def create(self, name: str, *, space: str | None = None) -> tuple[Token, str]:
        """Create a token for one space.

        Args:
            name: Recorded with whatever the token's agent files.
            space: The only space that it opens. None means the `space` setting.

        Returns:
            The token and its secret. Only a hash of the secret is stored, so it cannot be shown again.

        Raises:
            InvalidInput: The name is empty or has more than 100 characters.
        """
        if not 0 < len(name.strip()) <= _LONGEST_NAME:
            raise InvalidInput(f"A token needs a name of up to {_LONGEST_NAME} characters, such as the agent's.")
        secret = f"quoth_{secrets.token_hex(24)}"
        with self._store.transaction(self._space(space)):
            self._store.tokens.add(self._store.spaces.ensure(self._space(space)), name.strip(), _hash(secret))
            token = self.verify(secret)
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
        with self._store.transaction(found[0].space):
            self._store.tokens.delete(found[0].ref)
        return found[0]

    def verify(self, secret: str) -> Token | None:
        """Find the token that a secret belongs to.

        Args:
            secret: What a client presented.

        Returns:
            The token, or None if the secret is wrong or was revoked.
        """
        return self._store.tokens.by_hash(_hash(secret))


def _hash(secret: str) -> str:
    # The secret has 192 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode("utf-8", "replace")).hexdigest()
