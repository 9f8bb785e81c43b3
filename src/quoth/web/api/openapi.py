"""The OpenAPI description, made from the operations' models."""

from collections.abc import Sequence

from pydantic import BaseModel, Field
from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from quoth.web.api.operation import ApiOperation, Output, schema_name
from quoth.web.failures import CODES

PREFIX = "/api/v1"

_ABOUT = (
    "One space of a Quoth memory, for an agent or a bot. The token decides the space. Version 1 only grows:"
    " ignore the fields that you do not know."
)
_FAILURES = {
    400: "The request cannot be used as it is.",
    401: "The token is missing, wrong or revoked.",
    403: "The Host or the Origin is foreign.",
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
