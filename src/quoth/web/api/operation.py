"""An operation is a function from one model to another. Validation and the description both come from those."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cache, cached_property
from typing import Annotated, Any, get_type_hints

from pydantic import (
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidatorFunctionWrapHandler,
    WithJsonSchema,
    WrapValidator,
    create_model,
)
from pydantic_core import PydanticCustomError

_EXACT = 2**53
_USER = "The end user's id. An app's token needs it, and the token of one space refuses it."


def schema_name(class_name: str) -> str:
    """`ApiMessage` is the schema `Message`: the prefix only tells it from the library's class."""
    return class_name.removeprefix("Api")


class _ApiModel(BaseModel):
    model_config = ConfigDict(
        use_attribute_docstrings=True, model_title_generator=lambda model: schema_name(model.__name__)
    )


class Input(_ApiModel):
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)

    def arguments(self, *without: str) -> dict[str, Any]:
        """The fields have the names of the library's arguments."""
        return {name: value for name, value in self if name not in (*without, "user")}


class Output(_ApiModel):
    """It names its fields itself, so that a change in the library cannot change the API unnoticed."""

    model_config = ConfigDict(from_attributes=True)


@dataclass(frozen=True)
class ApiOperation:
    path: str
    # Its first argument is an `AgentMemory`, or a `UserMemory` if it is only for end users.
    run: Callable[[Any, Any], Output]
    # Whether a read-only token may call it.
    only_reads: bool = False

    @cached_property
    def needs_user(self) -> bool:
        return "user" in get_type_hints(self.run)

    @cached_property
    def takes(self) -> type[Input]:
        """The function's own model, with the field `user`."""
        return _with_user(get_type_hints(self.run)["given"], self.needs_user)

    @property
    def gives(self) -> type[Output]:
        model: type[Output] = get_type_hints(self.run)["return"]
        return model

    @property
    def description(self) -> str:
        return " ".join((inspect.getdoc(self.run) or "").split())


@cache
def _with_user(model: type[Input], is_required: bool) -> type[Input]:
    user: Any = (Id, Field(description=_USER)) if is_required else (Id | None, Field(None, description=_USER))
    return create_model(model.__name__, __base__=model, __doc__=model.__doc__, __module__=model.__module__, user=user)


def _time(value: object) -> object:
    return datetime.fromisoformat(value.upper()) if isinstance(value, str) else value


def _whole(value: object) -> object:
    """JSON does not tell 1.0 from 1, and some languages write it so."""
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) <= _EXACT else value


def _id(value: object, validate: ValidatorFunctionWrapHandler) -> object:
    # Left to pydantic, a union fails once for each of its members.
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise PydanticCustomError("id_type", "Input should be text or a whole number")
    return validate(value)


_WHOLE = BeforeValidator(_whole)

Id = Annotated[str | int, WrapValidator(_id), _WHOLE, WithJsonSchema({"type": ["string", "integer"]})]
Time = Annotated[AwareDatetime, BeforeValidator(_time)]
Limit = Annotated[int, Field(ge=1, le=1000), _WHOLE]
Offset = Annotated[int, Field(ge=0, le=10**9), _WHOLE]
Reach = Annotated[int, Field(ge=0, le=500), _WHOLE]
Budget = Annotated[int, Field(ge=0, le=1_000_000), _WHOLE]
Size = Annotated[int, Field(ge=0, le=_EXACT), _WHOLE]
