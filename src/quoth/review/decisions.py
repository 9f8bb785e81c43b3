"""The note that an accepted decision becomes."""

import re
from datetime import datetime
from itertools import count

from quoth.context.escape import printable
from quoth.context.quoting import clock, label
from quoth.feature import Bound
from quoth.model.names import new_ref
from quoth.model.notes import FileChange
from quoth.model.review import Proposal
from quoth.vault import Resolver, Vault, contract, parse_note
from quoth.vault.yaml_text import property_lines

_MARKUP = re.compile(r"[\\`*_\[\]<>#|~$%=]")


def note(bound: Bound, vault: Vault, proposal: Proposal, by: str) -> FileChange:
    said, text, zone = proposal.evidence[0], proposal.details["text"], bound.settings.zone
    place = bound.store.messages.place(bound.space_id, said.message_ref)
    loaded = bound.store.messages.load(bound.space_id, [place.id] if place else [])
    project = next((re.sub(r"\W+", "-", each.project or "").strip("-").lower() for each in loaded.values()), "")
    properties = {
        "summary": text.replace("[[", "").replace("]]", ""),
        "type": contract.type_link("Decision"),
        "tags": ["scope/project", "type/decision", f"project/{project}"]
        if project
        else ["scope/global", "type/decision"],
        "cites": [said.message_ref],
        "ref": new_ref("n"),
    }
    # A fence, since inside one no stored word is a link, a tag or an image.
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", said.quote))])
    source = ", ".join(filter(None, [label(said.author or ""), clock(said.time, zone), label(said.title)]))
    paragraphs = [
        _plain(text),
        f"{fence}text\n{printable(said.quote)}\n{fence}",
        _plain(f"Said in {said.message_ref}: {source}. Approved by {label(by)}, {clock(datetime.now(zone), zone)}."),
    ]
    frontmatter = "".join(property_lines(*each) for each in properties.items())
    content = (f"---\n{frontmatter}---\n\n" + "\n\n".join(paragraphs) + "\n").encode()
    path = _unused(vault, proposal.details["title"]) + ".md"
    contract.enforce(None, parse_note(path, content), "")
    return FileChange(path, None, content)


def _plain(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)


def _unused(vault: Vault, title: str) -> str:
    """A namesake in any folder counts, since the new note would take its links."""
    resolver, name, numbers = Resolver(vault.listing().notes), title, count(2)
    while resolver.resolve(name):
        name = f"{title} {next(numbers)}"
    return name
