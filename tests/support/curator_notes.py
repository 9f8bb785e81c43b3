"""Notes to curate, and a model's answers about them."""

import re

BACKUPS = "Back up Postgres every night with pg_dump, and copy the archive to cold storage.\n"
REBASE = "Rebase a branch onto main before merging, so that history stays linear.\n"


def write(folder, name, body="", **properties):
    head = "".join(f"{key}: {value}\n" for key, value in properties.items())
    file = folder / f"{name}.md"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes((f"---\n{head}---\n" * bool(head) + body).encode())
    return file


def contents(folder):
    files = (file for file in folder.rglob("*") if file.is_file() and ".git" not in file.parts)
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def section(heading, words, lines=110):
    words = words.split()
    return f"## {heading}\n\n" + "".join(f"- {words[n % len(words)]} {words[n % 3]}\n" for n in range(lines)) + "\n"


def operation(name, *notes, **fields):
    return {"operation": name, "notes": notes, "rationale": "It is due.", "confidence": 0.95, **fields}


def new_note(title="Ferry times", **fields):
    described = {"summary": "The ferry leaves at noon.", "type": "Entity", "tags": ["domain/travel"]}
    return operation("create", title=title, **described | {"text": "It leaves at noon."} | fields)


def plan(*operations):
    """An answer in which each note's title, and `"turn"`, stand for the ids that the model was shown."""

    def answer(asked):
        ids = {title: id for id, title in re.findall(r'<note id="(\w+)" title="([^"]*)"', asked.data)}
        ids["turn"] = next((turn.ref for turn in asked.turns), "")
        named = [
            {key: [ids.get(id, id) for id in each.get(key, ())] for key in ("notes", "cites")} for each in operations
        ]
        return {"operations": [each | names for each, names in zip(operations, named, strict=True)]}

    return answer
