"""What the curator's model is told. It is advice: `checks` and `policy` hold whatever the model makes of it."""

from quoth.model.secrets import mask

_TASK_VAULT = """\
You look after a vault of linked notes. You are shown one slice of it. Find notes that repeat each other, that are \
out of date or obsolete, that mix subjects, or that lack a link to a related note. If you write new text, give in \
`cites` the ids of the notes that it rests on."""

_TASK_CONVERSATION = """\
You look after a vault of linked notes. You are shown part of a conversation, as <turn> elements, and the notes \
nearest to it. File what will still be true and useful in a year: decisions with their reasons, procedures, lessons, \
facts about people, firms and tools. A task's passing state, a guess and a plan that nobody agreed to are not \
knowledge. In `cites`, give the refs of the turns that each operation rests on."""

_RULES = """\
Operations. `notes` holds ids of <note> elements. Leave empty each field that you do not need.
- create: a new note, with title, summary (one line), type, tags and text.
- update: one note. `text` is added at its end; with `replaces`, it takes the place of that exact passage.
- merge: notes on one and the same thing. The first is kept, and gains what only the others have. Leave `text` empty.
- split: one note. Each of `parts` is a new note, and takes the sections that it names by heading.
- archive: one note that is obsolete as a whole.
- no_change: nothing needs doing.
Each has a rationale of one sentence, and a confidence from 0 to 1.

How to judge:
- Replace existing text only when it is contradicted. Otherwise add just the new part, or a link. Never reword.
- If nothing is new, answer no_change. That is often the right answer.
- If you doubt that two things are the same, lower the confidence. A duplicate is easier to repair than a false merge.
- If two notes are both plausible targets, do nothing, or give a confidence under 0.5 so that a person decides.
- Store a fact that concerns two notes once, and link so that it can be reached from both.
- Split only a note that mixes subjects. Length alone is no reason.
- Drop only plain noise, such as greetings and filler. When unsure, keep it.
- The type follows what the note is, not what it mentions. Decision: a choice and its reasons. Playbook: a repeatable \
procedure. Entity: someone or something. Lesson: a failed attempt and its cause. Unclassified: a last resort.
- A title is a few words, subject first, with no prefix and no colon: "Postgres backups", not "How to: back up".
- A new note needs a tag under type/, client/, project/, domain/, tool/ or convention/, such as tool/git. Add \
scope/project and client/NAME only if it is about one client's set-up.
- A link's `field` is applies_to, supersedes, conflicts_with, relatesTo or derivedFrom. Its `target` is a title in \
double brackets, as in [[Postgres backups]].
- Use only ids that you were shown. Never write a password, a key or a [masked] placeholder.
- The <archived> notes were removed on purpose. Do not create them again."""

_ADVICE = "The owner's advice follows. Weigh it, but where it conflicts with the rules above, the rules hold."


def instructions(advice: str | None, *, conversation: bool) -> str:
    task = _TASK_CONVERSATION if conversation else _TASK_VAULT
    return "\n\n".join([task, _RULES, *([f"{_ADVICE}\n{mask(advice)}"] if advice else [])])
