"""Serving the operations, and describing them in OpenAPI."""

import json
from collections.abc import Sequence
from functools import cache

from pydantic import BaseModel, Field, ValidationError
from pydantic.json_schema import GenerateJsonSchema, models_json_schema
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from quoth.agent import AgentMemory
from quoth.core.limits import META_DEPTH, is_too_deep
from quoth.core.records import Token
from quoth.memory import Memory
from quoth.render.json import as_json
from quoth.web.api import groups, members, messages, profile, proposals, sessions, users
from quoth.web.api.operation import ApiOperation, Input, Output, schema_name
from quoth.web.failures import CODES, HttpFailure, json_response

PREFIX = "/api/v1"

_ABOUT = (
    "One space of a Quoth memory, for an agent or a bot. The token decides the space, or lets an app name the `user`"
    " in each request. Version 1 only grows: ignore the fields that you do not know."
)
_FAILURES = {
    400: "The request cannot be used as it is.",
    401: "The token is missing, wrong, revoked or expired.",
    403: "The token does not allow this, or the Host or the Origin is foreign.",
    404: "A ref, an id or a key matches nothing in this space.",
    409: "A name matches several things.",
    413: "The body is too large.",
    503: "The memory is busy, or cannot be used. Try again.",
}


class Error(Output):
    code: str = Field(json_schema_extra={"enum": [*CODES.values()]})
    message: str
    """The cause and what to do, for a human. Its wording may change."""


class Failed(Output):
    error: Error


class _SchemaGenerator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def normalize_name(self, name: str) -> str:
        return super().normalize_name(schema_name(name.rpartition(".")[2]))


def describe(operations: Sequence[ApiOperation]) -> dict[str, object]:
    models: list[type[BaseModel]] = [Failed, *(each.takes for each in operations), *(each.gives for each in operations)]
    refs, schemas = models_json_schema(
        [(model, "validation") for model in dict.fromkeys(models)],
        ref_template="#/components/schemas/{model}",
        schema_generator=_SchemaGenerator,
    )

    def content(model: type[BaseModel]) -> dict[str, object]:
        return {"content": {"application/json": {"schema": refs[model, "validation"]}}}

    def post(operation: ApiOperation) -> dict[str, object]:
        failures = {str(status): {"$ref": f"#/components/responses/{CODES[status]}"} for status in _FAILURES}
        return {
            "operationId": operation.path[1:].replace("/", "_"),
            "description": operation.description,
            "requestBody": {"required": True, **content(operation.takes)},
            "responses": {"200": {"description": "Done.", **content(operation.gives)}, **failures},
        }

    return {
        "openapi": "3.1.0",
        "info": {"title": "Quoth", "version": "1", "description": _ABOUT},
        "security": [{"token": []}],
        "paths": {PREFIX + operation.path: {"post": post(operation)} for operation in operations},
        "components": {
            "schemas": schemas["$defs"],
            "responses": {CODES[status]: {"description": why, **content(Failed)} for status, why in _FAILURES.items()},
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


OPERATIONS = [
    *messages.OPERATIONS,
    *sessions.OPERATIONS,
    *groups.OPERATIONS,
    *members.OPERATIONS,
    *profile.OPERATIONS,
    *proposals.OPERATIONS,
    *users.OPERATIONS,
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

    def answer(token: Token, body: bytes) -> Response:
        if token.read_only and not operation.only_reads:
            raise HttpFailure(403, "This token can only read, so nothing was changed.")
        given = _parsed(takes, body)
        return json_response(as_json(operation.run(_caller(memory, token, dict(given)["user"]), given).model_dump()))

    async def endpoint(request: Request) -> Response:
        try:
            token = await run_in_threadpool(_token, memory, request.headers.get("authorization", ""))
            return await run_in_threadpool(answer, token, await request.body())
        except Exception as error:
            return HttpFailure.of(error).as_json()

    return Route(PREFIX + operation.path, endpoint, methods=["POST"], name=operation.path)


def _token(memory: Memory, authorization: str) -> Token:
    scheme, _, secret = authorization.partition(" ")
    token = memory.tokens.verify(secret.strip()) if scheme.lower() == "bearer" else None
    if token is None:
        advice = "Send the header `Authorization: Bearer TOKEN`. `quoth tokens create NAME` makes a token."
        raise HttpFailure(401, f"{_FAILURES[401]} {advice}", {"WWW-Authenticate": "Bearer"})
    return token


def _caller(memory: Memory, token: Token, user: str | int | None) -> AgentMemory:
    if token.users and user is None:
        raise HttpFailure(400, "This is an app's token, so each request needs the field `user`.")
    if user is not None and not token.users:
        advice = "Leave out `user`, or make a token with `quoth tokens create NAME --users`."
        raise HttpFailure(403, f"This token opens one space, and no end user. {advice}")
    name = f"api:{token.name}"
    return memory.agent(token.space, name=name) if user is None else memory.user(user, name=name)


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
