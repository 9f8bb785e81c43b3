"""Serving the operations: the bearer token, the body, and the answer."""

import json
from functools import cache

from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from quoth.agent import AgentMemory
from quoth.context.as_json import as_json
from quoth.memory import Memory
from quoth.model.limits import META_DEPTH, is_too_deep
from quoth.web.api import members, messages, profile, proposals, turns
from quoth.web.api.description import PREFIX, describe
from quoth.web.api.operation import Input, Operation
from quoth.web.failures import Failure, json_response

OPERATIONS = [*messages.OPERATIONS, *turns.OPERATIONS, *members.OPERATIONS, *profile.OPERATIONS, *proposals.OPERATIONS]
_FAULTS_NAMED = 5


def api_routes(memory: Memory) -> list[Route]:
    description = Route(f"{PREFIX}/openapi.json", lambda _: json_response(_description()), name="openapi")
    return [description, *(_route(memory, operation) for operation in OPERATIONS)]


@cache
def _description() -> dict[str, object]:
    return describe(OPERATIONS)


def _route(memory: Memory, operation: Operation) -> Route:
    takes = operation.takes

    def answer(agent: AgentMemory, body: bytes) -> Response:
        return json_response(as_json(operation.run(agent, _parsed(takes, body)).model_dump()))

    async def endpoint(request: Request) -> Response:
        try:
            agent = await run_in_threadpool(_caller, memory, request.headers.get("authorization", ""))
            return await run_in_threadpool(answer, agent, await request.body())
        except Exception as error:
            return Failure.of(error).as_json()

    return Route(PREFIX + operation.path, endpoint, methods=["POST"], name=operation.path)


def _caller(memory: Memory, authorization: str) -> AgentMemory:
    scheme, _, secret = authorization.partition(" ")
    token = memory.tokens.verify(secret.strip()) if scheme.lower() == "bearer" else None
    if token is None:
        advice = "Send the header `Authorization: Bearer TOKEN`. `quoth tokens create NAME` makes a token."
        raise Failure(401, f"The token is missing, wrong or revoked. {advice}", {"WWW-Authenticate": "Bearer"})
    return memory.agent(token.space, name=f"api:{token.name}")


def _parsed(model: type[Input], body: bytes) -> Input:
    try:
        # Unlike pydantic's decoder, this one keeps the half of an emoji that a platform's cut leaves behind.
        value = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise Failure(400, f"The body is not JSON: {error}. Send one JSON object, in UTF-8.") from None
    if not isinstance(value, dict) or is_too_deep(value):
        raise Failure(400, f"The body must be one JSON object, nested at most {META_DEPTH} deep.")
    try:
        return model.model_validate(value)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, each['loc']))[:100]}: {each['msg']}." for each in error.errors()[:_FAULTS_NAMED])
        raise Failure(400, f"{' '.join(faults)} See {PREFIX}/openapi.json.") from None
