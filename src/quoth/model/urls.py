"""Addresses that may hold a secret."""

import re

HIDDEN = "[hidden]"


def shown_url(url: str) -> str:
    """A URL, valid or not, without what may be a password or a key."""
    return re.sub(r"(?s)\?.*", f"?{HIDDEN}", re.sub(r"(?s)^(\w+://)?.*@", rf"\1{HIDDEN}@", url))


def checked_database_url(url: str) -> str:
    """Raises a ValueError that does not quote the URL."""
    if not url.startswith(("postgresql://", "postgres://")):
        raise ValueError("it must look like postgresql://USER:PASSWORD@HOST:5432/DATABASE")
    # Otherwise a part of the password would be taken for the host or the database, which errors name.
    login, *others = url.partition("://")[2].split("@")
    if len(others) > 1 or (others and ("/" in login or "password=" in login)) or not url.isprintable():
        raise ValueError("special characters in it must be percent-encoded, such as %40 for @ and %2F for /")
    return url
