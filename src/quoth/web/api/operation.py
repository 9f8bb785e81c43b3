"""An operation is a function from one model to another. Validation and the description both come from those."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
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
)
from pydantic_core import PydanticCustomError

from quoth.agent import AgentMemory

_EXACT = 2**53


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
        return {name: value for name, value in self if name not in without}


class Output(_ApiModel):
    """It names its fields itself, so that a change in the library cannot change the API unnoticed."""

    model_config = ConfigDict(from_attributes=True)


@dataclass(frozen=True)
class ApiOperation:
    path: str
    run: Callable[[AgentMemory, Any], Output]

    @property
    def takes(self) -> type[Input]:
        model: type[Input] = get_type_hints(self.run)["given"]
        return model

    @property
    def gives(self) -> type[Output]:
        model: type[Output] = get_type_hints(self.run)["return"]
        return model

    @property
    def description(self) -> str:
        return " ".join((inspect.getdoc(self.run) or "").split())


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
Reach = Annotated[int, Field(ge=0, le=500), _WHOLE]
Budget = Annotated[int, Field(ge=0, le=1_000_000), _WHOLE]
Size = Annotated[int, Field(ge=0, le=_EXACT), _WHOLE]
