"""A group of three, and reading what a model is given as strictly as a parser would."""

import json
from xml.etree import ElementTree

ANA = {"author_id": "wa:1", "author_name": "Ana"}
BEN = {"author_id": "wa:2", "author_name": "Ben"}
CHO = {"author_id": "wa:3", "author_name": "Cho"}


def parsed(text):
    return ElementTree.fromstring(f"<answer>{text}</answer>")


def words(turn):
    """A turn's own text, without its quote."""
    return (turn.text or "") + "".join(child.tail or "" for child in turn)


def said(text, part="history"):
    return [(turn.get("author"), turn.get("id"), words(turn)) for turn in parsed(text).iterfind(f".//{part}/turn")]


def roster(text):
    return [(each.get("id"), each.get("name"), each.get("role")) for each in parsed(text).iter("member")]


def native_file(path, *records):
    path.write_text("".join(json.dumps({"role": "human", **record}) + "\n" for record in records), "utf-8")
    return path
