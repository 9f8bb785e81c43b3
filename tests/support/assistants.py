"""Records as the coding assistants write them."""

import json

SESSION = "0b6f1c52-7a0e-4c1d-9a55-3f2d8e61a001"
FORK = "0b6f1c52-7a0e-4c1d-9a55-3f2d8e61a002"
TIME = "2026-03-05T14:02:00.000Z"


def lines(records):
    """JSON Lines. A string stands for itself, as a damaged line."""
    texts = (each if isinstance(each, str) else json.dumps(each, ensure_ascii=False) for each in records)
    return "".join(text + "\n" for text in texts).encode()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, list):
        content = lines(content)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def text_block(text):
    return {"type": "text", "text": text}


def tool_use(call_id, name, **arguments):
    return {"type": "tool_use", "id": call_id, "name": name, "input": arguments}


def tool_result(call_id, content):
    return {"type": "tool_result", "tool_use_id": call_id, "content": content}


def claude(role, content, uuid, **more):
    record = {"parentUuid": None, "isSidechain": False, "type": role, "message": {"role": role, "content": content}}
    return record | {"uuid": uuid, "timestamp": TIME, "cwd": "/code/tides", "sessionId": SESSION} | more


def claude_queued(prompt, uuid, **more):
    queued = {"type": "queued_command", "prompt": prompt, "commandMode": "prompt"} | more
    return {"type": "attachment", "attachment": queued, "uuid": uuid, "timestamp": TIME, "sessionId": SESSION}


def claude_absorbed(prompt, time=TIME):
    removal = {"type": "queue-operation", "operation": "remove", "reason": "absorbed_mid_turn"}
    return removal | {"content": prompt, "timestamp": time, "sessionId": SESSION}


def codex(line_type, /, **payload):
    return {"timestamp": TIME, "type": line_type, "payload": payload}


def codex_session(session=SESSION, **more):
    return codex("session_meta", **{"id": session, "cwd": "/code/gauge", "source": "cli"} | more)


def codex_turn(number):
    return codex("turn_context", turn_id=f"019e3294-2e14-7091-8243-{number:012}", cwd="/code/gauge")


def codex_item(role, *texts):
    kind = "output_text" if role == "assistant" else "input_text"
    return codex("response_item", type="message", role=role, content=[{"type": kind, "text": text} for text in texts])


def codex_event(role, text, **more):
    return codex("event_msg", type="user_message" if role == "user" else "agent_message", message=text, **more)


def codex_completed(role, text):
    kind, block = ("UserMessage", "text") if role == "user" else ("AgentMessage", "Text")
    return codex("event_msg", type="item_completed", item={"type": kind, "content": [{"type": block, "text": text}]})


def codex_call(call_id, name, arguments, **more):
    call = {"name": name, "arguments": json.dumps(arguments), "call_id": call_id}
    return codex("response_item", type="function_call", **call, **more)


def codex_output(call_id, output):
    return codex("response_item", type="function_call_output", call_id=call_id, output=output)


def gemini_header(**more):
    return {"sessionId": SESSION, "projectHash": "0" * 64, "startTime": TIME, "kind": "main"} | more


def gemini(kind, content, message_id, **more):
    return {"id": message_id, "timestamp": TIME, "type": kind, "content": content} | more


def gemini_call(name, output, **arguments):
    return {"name": name, "args": arguments, "result": [{"functionResponse": {"response": {"output": output}}}]}


def cursor(role, *blocks):
    content = [text_block(block) if isinstance(block, str) else block for block in blocks]
    return {"role": role, "message": {"content": content}}
