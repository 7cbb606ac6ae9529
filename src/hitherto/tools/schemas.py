"""A tool's definition in each protocol, and the check on what a model passes to it."""

import json
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from hitherto.errors import InvalidInput

T = TypeVar("T")


@dataclass(frozen=True)
class ToolDefinition:
    name: str
    description: str
    parameters: dict[str, Any]
    """A JSON Schema."""
    read_only: bool = False

    def to_openai(self) -> dict[str, Any]:
        return {"type": "function", "function": self._fields("parameters")}

    def to_responses(self) -> dict[str, Any]:
        # Strict mode would make every optional argument required.
        return {"type": "function", **self._fields("parameters"), "strict": False}

    def to_anthropic(self) -> dict[str, Any]:
        return self._fields("input_schema")

    def _fields(self, schema_key: str) -> dict[str, Any]:
        return {"name": self.name, "description": self.description, schema_key: deepcopy(self.parameters)}


class Arguments(BaseModel):
    """What a tool takes. The docstrings of a subclass and of its fields are what the model reads."""

    model_config = ConfigDict(
        extra="forbid", use_attribute_docstrings=True, coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True
    )

    @classmethod
    def parameters(cls) -> dict[str, Any]:
        """The JSON Schema, without titles and defaults, which would cost tokens in every prompt."""
        schema = cls.model_json_schema()
        properties = {
            name: {key: value for key, value in field.items() if key in ("type", "description", "enum")}
            for name, field in schema["properties"].items()
        }
        return {"type": "object", "properties": properties, "required": schema.get("required", [])}

    @classmethod
    def read(cls, given: Mapping[str, Any]) -> Self:
        try:
            # Models often send null for an argument that they mean to leave out.
            return cls.model_validate({name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
            raise InvalidInput(f"wrong arguments: {'; '.join(faults):.500}") from error


def as_object(arguments: object) -> dict[str, Any]:
    """A call's arguments, which two of the protocols send as JSON text."""
    try:
        parsed = json.loads(arguments.strip() or "{}") if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"the arguments are not valid JSON: {error}") from error
    if not isinstance(parsed, Mapping | None):
        raise InvalidInput("the arguments must be a JSON object")
    return dict(parsed or {})


def checked_type(given: T, kind: type, hint: str) -> T:
    if not isinstance(given, kind):
        raise InvalidInput(f"expected {kind.__name__}, not {type(given).__name__}: {hint}")
    return given
