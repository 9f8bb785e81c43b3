"""Whether an edit keeps all that was there, told from the texts alone."""

from collections import Counter
from collections.abc import Iterator

from quoth.vault import fold
from quoth.vault.frontmatter import read_properties, split
from quoth.vault.outline import lines_of
from quoth.vault.parsing import texts


def keeps(old: str, new: str) -> bool:
    """Every line is still there, whole, in order and as often, and so is every value of every property."""
    remaining = iter(_lines(new))
    return all(line in remaining for line in _lines(old)) and _values(old) <= _values(new)


def takes_in(absorbed: str, new: str) -> bool:
    """Every line and value of a note that is merged away is in the merged one. Its ref need not be."""
    lines, source = set(_lines(new)), split(absorbed).source
    missing = {(key, value) for key, value in _values(absorbed) - _values(new) if key != "ref"}
    has_comment = any(line.lstrip().startswith("#") or " # " in line for line in lines_of(source))
    return (
        lines.issuperset(_lines(absorbed))
        and all(key == "summary" and value.strip() in lines for key, value in missing)
        and not (has_comment or read_properties(source)[1])
    )


def _lines(text: str) -> Iterator[str]:
    return filter(None, map(str.strip, lines_of(split(text).body)))


def _values(text: str) -> Counter[tuple[str, str]]:
    properties = read_properties(split(text).source)[0]
    return Counter(
        {(key, fold(each) if key == "tags" else each) for key in properties for each in texts(properties[key])}
    )
