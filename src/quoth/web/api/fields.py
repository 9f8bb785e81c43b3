"""The kinds of field that several requests share."""

from datetime import datetime
from typing import Annotated

from pydantic import AwareDatetime, BeforeValidator, Field, ValidatorFunctionWrapHandler, WithJsonSchema, WrapValidator
from pydantic_core import PydanticCustomError

_EXACT = 2**53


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
