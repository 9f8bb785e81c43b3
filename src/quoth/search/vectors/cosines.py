"""The cosines of a question's vector with many others."""

import numpy as np

from quoth.search.arrays import Floats
from quoth.search.vectors.embedder import Vectors

try:
    import numkong
except ImportError:  # It has no wheel for the newest Python.
    numkong = None  # type: ignore[assignment, unused-ignore]

# As floats, so many rows stay in the processor's cache.
_ROWS_AT_ONCE = 512


def cosines(question: Vectors, others: Vectors) -> Floats:
    """The cosine of the one vector in `question` with each of the others."""
    if numkong is None:
        return _in_numpy(question[0], others)
    # `cdist` would copy them all first.
    return 1 - np.asarray(numkong.angular(others, question[0], out_dtype="float32"), np.float32).reshape(-1)


def _in_numpy(question: Vectors, others: Vectors) -> Floats:
    direction = question.astype(np.float32)
    # The vectors hold whole numbers, so only one of zeros is shorter than 1.
    direction /= max(float(np.linalg.norm(direction)), 1)
    found = np.empty(len(others), np.float32)
    for start in range(0, len(others), _ROWS_AT_ONCE):
        rows = others[start : start + _ROWS_AT_ONCE].astype(np.float32)
        found[start : start + len(rows)] = rows @ direction / np.sqrt(np.vecdot(rows, rows).clip(1))
    return found
