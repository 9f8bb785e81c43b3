"""What came of a call, which Gemini CLI records within the call."""

import re

from quoth.model.stream import Outcome
from quoth.sources.tools.calls import Result, parsed
from quoth.sources.tools.jsonio import Record
from quoth.sources.tools.values import as_dict, as_text, as_word
from quoth.sources.tools.work import answers_text, questions_in

_OUTCOMES: dict[str, Outcome] = {"success": "ran", "error": "failed", "cancelled": "refused"}
_REFUSALS = ("[Operation Cancelled]", "Plan rejected.", "User cancelled the plan approval", "User dismissed ask_user")
_FEEDBACK = re.compile(r"Plan rejected\. User feedback: (.*?)(?:\n\nThe plan is stored at: .*)?", re.DOTALL)
# A command that fails is still a call with the status "success". Its code is among the last lines.
_BAD_EXIT = re.compile(r"^Exit Code: -?[1-9]\d*$", re.MULTILINE)
_FOOTER = 300
_SUBAGENT = re.compile(r"Subagent '[^'\n]*' finished\.\nTermination Reason: [^\n]*\nResult:\n")
_PLAN_FILE = re.compile(r"[\\/]\.gemini[\\/]tmp[\\/](?:[^\\/\n]+[\\/]){1,2}plans[\\/][^\\/\n]+\.md")


def result_of(call: Record, output: str) -> Result:
    name, outcome = call.get("name"), _OUTCOMES.get(as_word(call.get("status")))
    if name == "ask_user" and (answers := as_dict(as_dict(parsed(output)).get("answers"))):
        questions = questions_in(as_dict(call.get("args")))
        return Result(output, "ran", answers_text((questions.get(key, ""), str(each)) for key, each in answers.items()))
    if output.startswith(_REFUSALS) and (outcome != "ran" or name in ("exit_plan_mode", "ask_user")):
        feedback = _FEEDBACK.fullmatch(output)
        return Result(output, "refused", feedback[1] if feedback else "")
    if name == "run_shell_command" and outcome != "refused" and _BAD_EXIT.search(output[-_FOOTER:]):
        return Result(output, "failed")
    finished = _SUBAGENT.match(output)
    return Result(output, outcome, report=output[finished.end() :] if finished else "")


def plan_in(call: Record, output: str) -> str | None:
    """A plan is written to a file in the client's own folder. The call that presents it only names that file."""
    arguments = as_dict(call.get("args"))
    place = f"{arguments.get('file_path')}\n{output.partition(chr(10))[0]}"
    return as_text(arguments.get("content")) if call.get("name") == "write_file" and _PLAN_FILE.search(place) else None
