"""An operation is a function from one model to another. Validation and the description both come from those."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, get_type_hints

from pydantic import BaseModel, ConfigDict

from quoth.agent import AgentMemory


class Input(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    def arguments(self, *without: str) -> dict[str, Any]:
        """The fields have the names of the library's arguments."""
        return {name: value for name, value in self if name not in without}


class Output(BaseModel):
    """It names its fields itself, so that a change in the library cannot change the API unnoticed."""

    model_config = ConfigDict(from_attributes=True, use_attribute_docstrings=True)


@dataclass(frozen=True)
class Operation:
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
