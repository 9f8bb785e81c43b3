"""Serving the operations: the bearer token, the body, and the answer."""

import json
from functools import cache

from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from quoth.agent import AgentMemory
from quoth.core.limits import META_DEPTH, is_too_deep
from quoth.memory import Memory
from quoth.render.json import as_json
from quoth.web.api import groups, members, messages, profile, proposals
from quoth.web.api.openapi import PREFIX, describe
from quoth.web.api.operation import ApiOperation, Input
from quoth.web.failures import HttpFailure, json_response

OPERATIONS = [
    *messages.OPERATIONS,
    *groups.OPERATIONS,
    *members.OPERATIONS,
    *profile.OPERATIONS,
    *proposals.OPERATIONS,
]
_FAULTS_NAMED = 5


def api_routes(memory: Memory) -> list[Route]:
    description = Route(f"{PREFIX}/openapi.json", lambda _: json_response(_description()), name="openapi")
    return [description, *(_route(memory, operation) for operation in OPERATIONS)]


@cache
def _description() -> dict[str, object]:
    return describe(OPERATIONS)


def _route(memory: Memory, operation: ApiOperation) -> Route:
    takes = operation.takes

    def answer(agent: AgentMemory, body: bytes) -> Response:
        return json_response(as_json(operation.run(agent, _parsed(takes, body)).model_dump()))

    async def endpoint(request: Request) -> Response:
        try:
            agent = await run_in_threadpool(_caller, memory, request.headers.get("authorization", ""))
            return await run_in_threadpool(answer, agent, await request.body())
        except Exception as error:
            return HttpFailure.of(error).as_json()

    return Route(PREFIX + operation.path, endpoint, methods=["POST"], name=operation.path)


def _caller(memory: Memory, authorization: str) -> AgentMemory:
    scheme, _, secret = authorization.partition(" ")
    token = memory.tokens.verify(secret.strip()) if scheme.lower() == "bearer" else None
    if token is None:
        advice = "Send the header `Authorization: Bearer TOKEN`. `quoth tokens create NAME` makes a token."
        raise HttpFailure(401, f"The token is missing, wrong or revoked. {advice}", {"WWW-Authenticate": "Bearer"})
    return memory.agent(token.space, name=f"api:{token.name}")


def _parsed(model: type[Input], body: bytes) -> Input:
    try:
        # Unlike pydantic's decoder, this one keeps the half of an emoji that a platform's cut leaves behind.
        value = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise HttpFailure(400, f"The body is not JSON: {error}. Send one JSON object, in UTF-8.") from None
    if not isinstance(value, dict) or is_too_deep(value):
        raise HttpFailure(400, f"The body must be one JSON object, nested at most {META_DEPTH} deep.")
    try:
        return model.model_validate(value)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, each['loc']))[:100]}: {each['msg']}." for each in error.errors()[:_FAULTS_NAMED])
        raise HttpFailure(400, f"{' '.join(faults)} See {PREFIX}/openapi.json.") from None
