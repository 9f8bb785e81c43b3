"""`memory.tokens`: bearer tokens, each bound to one space."""

import builtins
import hashlib
import secrets

from quoth.core.admin import Token
from quoth.core.errors import Ambiguous, InvalidInput, NotFound
from quoth.store.scope import Feature

_LONGEST_NAME = 100


class Tokens(Feature):
    def create(self, name: str, *, space: str | None = None) -> tuple[Token, str]:
        """A new token and its secret. `name` is recorded with what the agent files."""
        if not 0 < len(name.strip()) <= _LONGEST_NAME:
            raise InvalidInput(f"A token needs a name of up to {_LONGEST_NAME} characters, such as the agent's.")
        secret = f"quoth_{secrets.token_hex(24)}"
        with self._store.transaction(self._space(space)):
            self._store.tokens.add(self._store.spaces.ensure(self._space(space)), name.strip(), _hash(secret))
            token = self.verify(secret)
        assert token
        return token, secret

    def list(self, *, space: str | None = None) -> builtins.list[Token]:
        """The tokens of one space, or of all."""
        return [token for token in self._store.tokens.all() if space in (None, token.space)]

    def revoke(self, token: str, *, space: str | None = None) -> Token:
        """End a token, by ref or by name. It stops working at once, in running servers too."""
        found = [each for each in self.list(space=space) if token in (each.ref, each.name)]
        if not found:
            raise NotFound("No token has that ref or name. `quoth tokens` lists them.")
        if len(found) > 1:
            raise Ambiguous(f"Several tokens have that name. Name one by ref: {', '.join(each.ref for each in found)}.")
        with self._store.transaction(found[0].space):
            self._store.tokens.delete(found[0].ref)
        return found[0]

    def verify(self, secret: str) -> Token | None:
        return self._store.tokens.by_hash(_hash(secret))


def _hash(secret: str) -> str:
    # The secret has 192 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode("utf-8", "replace")).hexdigest()
