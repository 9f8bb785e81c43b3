"""Turning bytes into text, and an edited text back into its file's bytes."""

import io
import re
from contextlib import suppress
from typing import IO

MARK = "\ufeff"
_SAMPLE_BYTES = 16 * 1024
# Whole lines of ASCII, and the middle of a long stretch of it.
_FILLER = re.compile(rb"(?<=\n)[\t-~]*\n|(?<=[\t-~]{64})[\t-~]+(?=[\t-~]{64})")
# These keep a byte-order mark in the text, so that it is written back.
_WITH_MARK = {"utf-8-sig": "utf-8", "ascii": "utf-8", "utf-16": "utf-16-{}", "utf-32": "utf-32-{}"}


def encoding_of(content: bytes | IO[bytes]) -> str:
    """The name of the codec that some bytes, or the rest of a stream, are written in."""
    sample = _sample(io.BytesIO(content) if isinstance(content, bytes) else content)
    # chardet would double a hook's time, and for one damaged character it would misread all the others.
    text = sample.decode("utf-8", "replace")
    if "\0" not in text and 3 * text.count("\ufffd") <= len(text) - len(text.encode("ascii", "ignore")):
        return "utf-8"
    import chardet

    found = chardet.detect(sample, encoding_era=chardet.EncodingEra.MODERN_WEB, compat_names=False)
    name = found["encoding"] or "utf-8"
    return _WITH_MARK.get(name, name).format("le" if sample[0] == 0xFF else "be")


def decode(content: bytes) -> str:
    """Bytes as text, without a byte-order mark. A damaged character becomes U+FFFD."""
    return content.decode(encoding_of(content), "replace").lstrip(MARK)


def decode_exactly(content: bytes) -> str:
    """Bytes as text that `encode_like` turns back into the same bytes: the mark and damaged characters stay."""
    return content.decode(*_lossless_codec(content))


def encode_like(text: str, original: bytes) -> bytes:
    """An edited text in the encoding of its original, or in UTF-8 if that lacks one of its characters."""
    try:
        return text.encode(*_lossless_codec(original))
    except UnicodeEncodeError:
        return text.encode("utf-8", "surrogateescape")


def _lossless_codec(content: bytes) -> tuple[str, str]:
    if (name := encoding_of(content)) != "utf-8":
        codec = name, "surrogatepass" if name.startswith("utf") else "surrogateescape"
        with suppress(UnicodeError):
            text = content.decode(*codec)
            # A picture can pass for UTF-16 that has no mark.
            if text.encode(*codec) == content and (text.startswith(MARK) or not name.startswith("utf")):
                return codec
    return "utf-8", "surrogateescape"


def _sample(stream: IO[bytes]) -> bytes:
    """The first lines that are not ASCII, which all encodings write alike. They may come megabytes in."""
    sample = b""
    while len(sample) < _SAMPLE_BYTES and (piece := stream.read(_SAMPLE_BYTES)):
        if not piece.isascii() or b"\0" in piece:
            sample += _FILLER.sub(b"", piece)
    return sample
