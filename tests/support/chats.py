"""What the tests of the chat apps' sources share."""

import json
from collections import Counter

from quoth.sources.base import ReadOptions
from quoth.sources.files import DiskFile

ODD_VALUES = (None, True, -1, 1e308, 10**30, "", "x", "\ud800", [], [None, [1]], {}, {"text": {}})


def write(path, content, encoding="utf-8"):
    """Saves text as it is, and anything else as JSON."""
    path.parent.mkdir(parents=True, exist_ok=True)
    text = content if isinstance(content, str) else json.dumps(content, indent=1)
    path.write_bytes(text.encode(encoding))
    return path


def recognises(source, path):
    return source.recognise(DiskFile(path))


def companions(source, path):
    return sorted(file.name for file in source.companions(DiskFile(path)))


def forced(source, path):
    """What `--source` gives: the file is read without being recognised."""
    return list(source.read(DiskFile(path), ReadOptions()))


def omitted(reading):
    counts = Counter()
    for each in reading.omitted:
        counts[each.reason] += each.count
    return counts


def spoiled(value):
    """Copies of a JSON value, each with one part of it, at any depth, replaced by an odd value."""
    yield from ODD_VALUES
    if isinstance(value, dict):
        for key, member in value.items():
            yield from (value | {key: odd} for odd in spoiled(member))
    elif isinstance(value, list):
        for index, member in enumerate(value):
            yield from ([*value[:index], odd, *value[index + 1 :]] for odd in spoiled(member))
