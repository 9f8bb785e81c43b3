"""Small chats to summarize, and a model that does it predictably."""

from support.groups import native_file


def topic(start, summary="They talk.", *keywords):
    return {"start": start, "summary": summary, "keywords": list(keywords)}


def in_pairs(asked):
    return {"chunks": [topic(int(turn.n), f"About {turn.text[:30]}", "chat") for turn in asked.turns[::2]]}


def day(number, *texts, conversation="trip", first=0):
    """The native records of one session."""
    return [
        {
            "conversation": conversation,
            "id": f"{number}-{index}",
            "author": "Ana",
            "time": f"2024-03-{number:02}T{10 + index // 60}:{index % 60:02}:00Z",
            "text": text,
        }
        for index, text in enumerate(texts, first)
    ]


def imported(quoth, *records, flags=(), status=0):
    return quoth("import", native_file(quoth.home.parent / "chat.jsonl", *records), "--unlinked", *flags, status=status)


def chunks(quoth, *flags):
    """Of each session, the oldest first."""
    return [session["chunks"] for session in reversed(quoth.json("sessions", *flags)["sessions"])]


def sizes(quoth, *flags):
    return [[chunk["messages"] for chunk in session] for session in chunks(quoth, *flags)]
