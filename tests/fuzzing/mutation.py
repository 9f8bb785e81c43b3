"""Damage to a sample: to its bytes, its lines and numbers, and the values inside JSON, zips and databases."""

import io
import json
import re
import sqlite3
import zipfile
from contextlib import closing, suppress

_MOST_BYTES = 300_000
NUMBERS = (
    *("0", "00", "-1", "13", "24", "31", "32", "60", "99", "0000", "0001", "1969", "9999", "10000", "253402300799"),
    *(str(2**31), str(2**63), str(-(2**63) - 1), "9" * 30, "9" * 400, "9" * 5000, "1e308", "1e999", "²", "٣", "①"),
)
TIMES = (
    *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "0001-01-01T00:00:00", "9999-12-31T23:59:59.999999"),
    *("0002-01-01T00:00:00Z", "2024-02-30", "9999-12-31", "0001-01-01", "2024-01-01T00:00:00+00:00:00.000001"),
)
ODD_TEXTS = (
    *("", " ", "\n", "\r", "\t", "\0", "\ud83d", "\udc80", "\ufeff", "\u200e", "\u2028", "\x85", "\x1c", "\xa0"),
    *("İ", "ß", "ſ", "ı", "K", "ǅ", "ﷺ", "\u0301", "中", "😀", "\\", "../", "/", "~", "%", "{0}", "http://[", "//["),
    *("<![", "<!--", "<?", "&#x110000;", "&#xd800;", "=?x?b?", "[[", "]]", "```", "---", ": ", "'", '"', "*", "#"),
)
# Written as JSON text, since no encoder makes these.
_RAW = ("[" * 400 + "]" * 400, "[" * 900 + "]" * 900, '{"a":' * 900 + "1" + "}" * 900, "[" * 9000, "1e999", "9" * 5000)
_VALUES = (None, True, False, 0, -1, 1, 1.5, 2**63, -(2**63), 10**400, 1e18, 253402300799, -62135596800, float("nan"))
_SHAPES = ([], {}, [None], [[]], [{}], [1], ["a"], {"a": None}, "a")
_ENCODINGS = ("utf-16", "utf-16-be", "utf-32", "utf-8-sig", "cp1252", "shift_jis")
_HOLE = "\ue000hole"


def as_text(content):
    try:
        return content.decode("utf-8", "surrogatepass")
    except UnicodeDecodeError:
        return content.decode("utf-8", "replace")


def as_bytes(text):
    return text.encode("utf-8", "surrogatepass")


class Mutator:
    """`words` are the texts in the parser's own code, which lead to the branches that no sample takes."""

    def __init__(self, random, words):
        self._random = random
        self._pick = random.choice
        self._words = words or ["a"]

    def damaged(self, content):
        for _ in range(self._pick((1, 1, 2, 3, 6))):
            content = self._once(content)[:_MOST_BYTES]
        return content

    def stretcher(self, content):
        """A function from a length to the content with one piece repeated to that length."""
        if (documents := _documents(content)) and (slots := _slots(documents)) and self._random.random() < 0.8:
            holder, key = self._pick(slots)
            value, holder[key] = holder[key], _HOLE
            before, _, after = as_text(_dumped(documents)).partition(json.dumps(_HOLE))
            if isinstance(value, str):
                start, piece, end = (json.dumps(part)[1:-1] for part in self._cut(value))
                before, after = f'{before}"{start}', f'{end}"{after}'
            elif holder is documents:
                piece = json.dumps(value) + "\n"
            else:
                after = json.dumps(value) + after
                piece = f"{json.dumps(value)}," + f"{json.dumps(key)}:" * isinstance(key, str)
        else:
            before, piece, after = self._cut(as_text(content))
        return lambda length: as_bytes(before + piece * (length // len(piece)) + after)

    def _cut(self, text):
        start = self._pick([found.start() for found in re.finditer(r"\b|\W|$", text)])
        line = text.rfind("\n", 0, start) + 1
        if self._random.random() < 0.25:
            return text[:line], "".join(text[line:].splitlines(True)[: self._pick((1, 2, 4))]) or "\n", text[line:]
        near = text[start : start + self._pick((1, 1, 2, 3, 5, 12, 40))]
        piece = self._pick((near, near, self._pick(" \n\t.a1"), self._text()[:40])) or " "
        return text[:start], piece, self._pick(("", "\0")) + text[start:]

    def _once(self, content):
        if self._random.random() < 0.9:
            with suppress(Exception):  # Earlier damage may have broken the container.
                if content.startswith(b"PK"):
                    return self._in_zip(content)
                if content.startswith(b"SQLite format"):
                    return self._in_database(content)
                if documents := _documents(content):
                    return self._in_json(documents)
            if not content.startswith(b"%PDF"):
                return as_bytes(self._in_text(as_text(content)))
        return self._in_bytes(content)

    def _text(self):
        return self._pick(self._pick((ODD_TEXTS, ODD_TEXTS, self._words, self._words, NUMBERS, TIMES)))

    def _in_bytes(self, content):
        at, other = (self._random.randint(0, len(content)) for _ in range(2))
        match self._random.randrange(8):
            case 0:
                return content[:at]
            case 1:
                return content[:at] + content[other:]
            case 2:
                return as_text(content).encode(self._pick(_ENCODINGS), "replace")
            case 3:
                return content.replace(b"\n", self._pick((b"\r\n", b"\r", b"\r\r\n", b"\n\n")))
        new = self._pick((self._random.randbytes(1), b"\xff" * 4, b"\0" * 4))
        return content[:at] + new + content[at + len(new) :]

    def _in_text(self, text):
        lines = text.splitlines(True) or [""]
        at = self._random.randrange(len(lines))
        match self._random.randrange(10):
            case 0:
                del lines[at]
            case 1:
                lines.insert(at, self._pick(lines))
            case 2:
                lines.insert(at, self._text() + "\n")
            case 3 | 4:
                return self._replaced(r"\d+", text, self._pick(NUMBERS))
            case 5:
                return self._replaced(r"\w+|\W", text, self._text())
            case 6:
                return self._replaced(r"\d{4}-\d\d-\d\d(T[\d:.Z+-]+)?|[^\n:,\"]+", text, self._text())
            case 7:
                return self._replaced(r"<\w+[^<>]{0,80}>|\W", text, lambda old: old * self._pick((2, 3, 1200)))
            case _:
                return self._replaced(r"\b|$", text, self._text())
        return "".join(lines)

    def _replaced(self, pattern, text, new):
        """Now and then everywhere, since a file must agree with itself to get far."""
        if not (places := list(re.finditer(pattern, text[:20_000]))):
            return text + self._text()
        found = self._pick(places)
        new = new(found[0]) if callable(new) else new
        if len(found[0]) > 1 and len(new) < 50 and self._random.random() < 0.25:
            return text.replace(found[0], new)
        return text[: found.start()] + new + text[found.end() :]

    def _in_json(self, documents):
        slots = _slots(documents)
        holder, key = self._pick(slots)
        other_holder, other_key = self._pick(slots)
        times = [(each, name) for each, name in slots if re.search("(?i)time|date|edited|wall|at$|^ts", str(name))]
        match self._random.randrange(12):
            case 0:
                del holder[key]
            case 10 | 11 if times:
                holder, key = self._pick(times)
                seconds = self._pick((253402300799, -62135596800, 253370764799, -62104060800)) * self._pick((1, 1000))
                holder[key] = self._pick(TIMES) if "T" in str(holder[key]) else self._pick((seconds, str(seconds)))
            case 1 if isinstance(holder, list):
                holder.insert(key, holder[key])
            case 1 | 2 if isinstance(holder, dict):
                holder[self._pick(self._words)] = self._value(holder[key])
            case 3:
                # One id in the place of another makes twins, orphans and cycles.
                ids = [each[name] for each, name in slots if re.search("(?i)id$|parent|node|_ts", str(name))]
                holder[key] = json.loads(json.dumps(self._pick([*ids, other_holder[other_key]])))
            case 4 | 5 if isinstance(holder[key], str):
                holder[key] = as_text(self._once(as_bytes(holder[key])))
            case _:
                holder[key] = self._value(holder[key])
        return _dumped(documents).replace(json.dumps(_HOLE).encode(), self._pick(_RAW).encode())

    def _value(self, old):
        named = {self._pick(self._words): self._pick((old, self._text(), *_SHAPES))}
        kinds = (_VALUES, _SHAPES, [self._text()], [self._text()], TIMES, [[old], named, [named], _HOLE])
        return self._pick(self._pick(kinds))

    def _in_zip(self, content):
        with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(packed := io.BytesIO(), "w") as new:
            chosen = self._pick(old.namelist())
            for name in dict.fromkeys(old.namelist()):
                member = old.read(name)
                if name == chosen and self._random.random() < 0.1:
                    name = self._in_text(name)
                elif name == chosen:
                    member = self._once(member)
                new.writestr(zipfile.ZipInfo(name), member, zipfile.ZIP_DEFLATED)
        return packed.getvalue()

    def _in_database(self, content):
        with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
            db.deserialize(content)
            (table,) = self._pick(db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall())
            column = self._pick(db.execute(f'PRAGMA table_info("{table}")').fetchall())[1]
            row, old = self._pick(db.execute(f'SELECT rowid, "{column}" FROM "{table}"').fetchall())
            new = self._pick((None, 0, 1, -1, 2**63 - 1, -(2**63), 1e308, float("inf"), 0.5, b"\xff", self._text()))
            if isinstance(old, str | bytes) and self._random.random() < 0.7:
                new = self._once(old) if isinstance(old, bytes) else as_text(self._once(as_bytes(old)))
            db.execute(f'UPDATE "{table}" SET "{column}" = ? WHERE rowid = ?', (new, row))
            return db.serialize()


def _documents(content):
    """The one value of a JSON file, or those of JSON Lines."""
    if content.lstrip().startswith((b"{", b"[")):
        for parts in ([content], content.strip().splitlines()):
            with suppress(ValueError, RecursionError):
                documents = [json.loads(part) for part in parts]
                json.dumps([[documents]], indent=0)  # What is too deep to write again is damaged as text.
                return documents
    return None


def _dumped(documents):
    return "".join(json.dumps(each) + "\n" for each in documents).encode()


def _slots(documents):
    slots, pending = [], [documents]
    while pending and len(slots) < 2000:
        holder = pending.pop()
        for key in holder if isinstance(holder, dict) else range(len(holder)):
            slots.append((holder, key))
            if isinstance(holder[key], dict | list):
                pending.append(holder[key])
    return slots
