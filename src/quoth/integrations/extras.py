"""The error for a framework that is not installed."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        advice = f'This adapter needs the extra `{extra}`. In a checkout of Quoth, run: pip install ".[{extra}]"'
        raise type(error)(f"{error}. {advice}", name=error.name) from error
