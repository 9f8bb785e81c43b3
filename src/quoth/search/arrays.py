"""Small numpy routines that ranking and the vector index share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]

_SIEVE_BITS = 16


def find(needles: NDArray[Any], haystack: NDArray[Any]) -> tuple[Ints, Ints]:
    """Where sorted, distinct hashes occur in a long array: the places, and which needle is at each."""
    if not len(needles):
        return np.empty(0, np.intp), np.empty(0, np.intp)
    # A sieve on the low bits rules out most places far faster than a binary search would.
    sieve = np.zeros(1 << _SIEVE_BITS, np.bool_)
    sieve[needles.astype(np.uint16)] = True
    places = np.flatnonzero(sieve.take(haystack.astype(np.uint16)))
    found = haystack[places]
    which = np.minimum(np.searchsorted(needles, found), len(needles) - 1)
    real = needles[which] == found
    return places[real], which[real]


def distinct(values: NDArray[Any]) -> NDArray[Any]:
    """`np.unique`, which in this plain form is slower and imports `numpy.ma` on first use."""
    ordered = np.sort(values)
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])


def best(scores: NDArray[Any], count: int) -> Ints:
    """The places of the highest scores, best first."""
    places = np.argpartition(-scores, count)[:count] if len(scores) > count else np.arange(len(scores))
    return places[np.argsort(-scores[places], kind="stable")]


def product(rows: NDArray[Any], other: NDArray[Any]) -> Floats:
    """`rows @ other` on this thread. For such small arrays BLAS's own threads cost far more than they save."""
    return np.asarray(np.einsum("ij,j->i" if other.ndim == 1 else "ij,jk->ik", rows, other), np.float32)


def share_of_best(values: NDArray[Any], at_least: float = 1e-9) -> Floats:
    return np.asarray(values / max(float(values.max(initial=0)), at_least), np.float32)


def ranges(starts: Ints, counts: Ints) -> Ints:
    """Several ranges, one after the other."""
    return np.asarray(np.repeat(starts - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum()), np.intp)
