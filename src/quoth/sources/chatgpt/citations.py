"""The markers that ChatGPT's page turns into citations, links and cards."""

import json
import re

from quoth.sources.tools.values import as_list, as_text

_SEPARATOR = "\ue202"
# A span that was cut off ends with its plain arguments. Without the dagger, the brackets are punctuation.
_SPAN = r"\ue200(?:[^\ue200\ue201]*+\ue201|[a-zA-Z0-9_\ue202]*+)|【[^【】†\n]{1,40}+†[^【】\n]*+】"
_ONE_SPAN = re.compile(_SPAN)
_SPANS = re.compile(rf"( ?)((?:{_SPAN})++)(?=(\w?))")
# U+E203 and U+E204 wrap visible sentences.
_WITHOUT_MARKERS = str.maketrans("", "", "\ue201\ue202\ue203\ue204\ue205\ue206")
_MARKER = re.compile("[\ue200-\ue206†]")


def without_citations(text: str) -> str:
    if not _MARKER.search(text):
        return text
    return _SPANS.sub(_replace, text).translate(_WITHOUT_MARKERS).strip()


def _replace(match: re.Match[str]) -> str:
    space, spans, next_letter = match.groups()
    words = "".join(map(_words_in, _ONE_SPAN.findall(spans)))
    return space + words if words or next_letter else ""


def _words_in(span: str) -> str:
    """What of a span belongs to the sentence: an entity's name, or a link's label."""
    kind, first, second, *_ = [*span.strip("\ue200\ue201").split(_SEPARATOR), "", ""]
    if kind in ("url", "link_title", "video"):
        return f"[{first}]({second})" if second.startswith(("https://", "http://")) else first
    if not kind.endswith("entity"):
        return ""
    try:
        fields = as_list(json.loads(first, strict=False))
    except (ValueError, RecursionError):
        return first
    return (as_text(fields[1]) or "") if len(fields) > 1 else ""
