"""A call's arguments and result, won back from the Markdown that SpecStory makes of them."""

import re
from typing import NamedTuple

from quoth.sources.tools.jsonio import Record

_NAME = re.compile(r'data-tool-name="([^"]*)"|Tool use: \*\*([^*\n]+)\*\*')
_KIND = re.compile(r'data-tool-type="(\w*)"')
_TAGS = re.compile(r"</?(?:details|summary)>|</?tool-use[^<>\n]*>|Tool use: \*\*[^*\n]+\*\*(?: •)?")
_FENCED = re.compile(r"^(?:Input[^`\n]{0,20})?(`{3,}+)(\w*+)\n(.*?)(?:^\1$|\Z)", re.MULTILINE | re.DOTALL)
_QUOTED = re.compile(r"`([^\n]+)`")
_CODE = re.compile(r"`([^`\n]+)`")
_LISTED = re.compile(r"^- (command|cmd|file_path|path|pattern|query|url): `(.*)`$", re.MULTILINE)
_NAMED_FILE = re.compile(
    r"\*\*(?:Add|Update|Delete): `([^`\n]+)`\*\*|^ ?(?:Read|Edit|Create|Delete|Write) file: (\S[^\n]*)", re.MULTILINE
)
_WRITTEN_FILE = re.compile(r"The file (.{1,400}?) has been (?:updated|created)|File created successfully at: (\S+)")
_QUESTION = re.compile(r"^\*\*(?!Answer:)(.+)\*\*(?: _\(select multiple\)_)?$", re.MULTILINE)
_ERROR = re.compile(
    r"\s*(?:Exit code:? -?[1-9]|<tool_use_error>|The user doesn't want|\[Request interrupted|Permission (?:for|to))"
)
_BAD_EXIT = re.compile(r"^(?:Process exited with code|Exit [Cc]ode:) -?[1-9]", re.MULTILINE)
_HEAD = 300


class Call(NamedTuple):
    name: str
    arguments: Record | str
    output: str
    is_error: bool = False
    # The person's answer, by the questions that it answers.
    answers: Record | None = None


def call_in(block: str) -> Call:
    named, kind = _NAME.search(block), _KIND.search(block)
    name = (named[1] or named[2]) if named else "tool"
    # The tags stand around the fenced input and output, which can be long.
    start, end = max(0, block.find("```")), max(0, block.rfind("```"))
    body = (_TAGS.sub("", block[:start]) + block[start:end] + _TAGS.sub("", block[end:])).strip("\n")
    if "\n- plan: `" in body:
        plan, _, output = body.partition("\n- plan: `")[2].partition("`\n\n**Result:**")
        return Call(name, {"plan": plan.partition("`\n- ")[0].strip().removesuffix("`").strip()}, output.strip("`\n"))
    fenced = list(_FENCED.finditer(body))
    fences = [(found[2], found[3].rstrip("\n")) for found in fenced]
    prose = body[: fenced[0].start() if fenced else None].strip()
    if body.lstrip().startswith("Input") and fences:  # A script of Codex's.
        return Call(name, fences[0][1], fences[-1][1] if fences[1:] else "")
    quoted = _QUOTED.findall(prose)
    arguments: Record = dict(_LISTED.findall(prose))
    if (kind and kind[1] == "shell") or name == "Bash":
        is_fenced = bool(fences) and fences[0][0] in ("bash", "sh", "shell")
        arguments.setdefault("command", fences.pop(0)[1] if is_fenced else quoted[-1] if quoted else "")
    output = fences[-1][1] if fences and fences[-1][0] in ("", "text") else ""
    if "**Agent task list:**" in prose:
        arguments["todos"] = re.sub(r"(?<=\] )(?:🔥|🌡️|❄️) ", "", prose).replace("[⚡]", "[~]")
    elif name == "AskUserQuestion":
        questions = _QUESTION.findall(prose)
        answer = prose.partition("\n**Answer:** ")[2]
        asked = {"questions": [{"question": each} for each in questions]}
        return Call(name, asked, output, bool(_ERROR.match(output)), {"\n".join(questions): answer} if answer else None)
    elif not arguments:
        written = _WRITTEN_FILE.match(output)
        files = ["".join(each) for each in _NAMED_FILE.findall(body if name == "apply_patch" else prose)]
        subject = " ".join(files or _CODE.findall(prose)) or (written and (written[1] or written[2]))
        is_edit = bool(kind and kind[1] == "write")
        arguments = {"path": subject, "description": "" if is_edit else prose.partition("\n")[0].strip("*:")}
    is_error = "**Error:**" in prose or bool(_ERROR.match(output) or _BAD_EXIT.search(output[:_HEAD]))
    return Call(name, arguments, output, is_error)
