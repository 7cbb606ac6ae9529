"""The arguments and answers that several modules of routes have in common.

The library's dataclasses are returned as they are. Those that have private fields go through `_public`.
"""

import dataclasses
from typing import Annotated, Any, Literal, get_args, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, WithJsonSchema, create_model

import hitherto
from hitherto.api.conversation import Conversation
from hitherto.api.view import MAX_BUDGET
from hitherto.context.prompt import Explanation
from hitherto.log import Origin
from hitherto.log.history import Mode
from hitherto.log.parts import Role
from hitherto.server.routes.common import Arguments

Budget = Annotated[int, Field(ge=1, le=MAX_BUDGET)]
Format = Literal["openai", "responses", "anthropic", "vercel"]
# For the OpenAPI document only. The library validates messages itself, and keeps the fields that it does not know.
_MESSAGE = {
    "type": "object",
    "description": "A Chat Completions, Anthropic or Vercel AI SDK message, or a Responses item.",
    "properties": {
        "role": {"enum": [*get_args(Role), "developer"]},
        "content": {"type": ["string", "array", "null"], "items": {"type": "object"}},
        "name": {"type": "string", "description": "The speaker."},
        "at": {"type": "string", "format": "date-time"},
        "key": {"type": "string", "description": "A message with a key is stored once in its thread."},
        "origin": {"enum": list(get_args(Origin))},
        "metadata": {"type": "object"},
        "recall": {"type": "boolean", "description": "False keeps it out of the index."},
    },
    "anyOf": [{"required": ["role"]}, {"required": ["type"]}, {"required": ["choices"]}, {"required": ["output"]}],
    "additionalProperties": True,
}
Message = Annotated[dict[str, Any], WithJsonSchema(_MESSAGE)]


class Answer(BaseModel):
    model_config = ConfigDict(from_attributes=True, use_attribute_docstrings=True)


def _public(result: Any) -> Any:
    """A model with the public fields of one of the library's dataclasses, and their docstrings."""
    listed = TypeAdapter(list[result], config=ConfigDict(use_attribute_docstrings=True)).json_schema()
    schema, types = listed["$defs"][result.__name__], get_type_hints(result)
    public: dict[str, Any] = {
        field.name: (types[field.name], Field(description=schema["properties"][field.name].get("description")))
        for field in dataclasses.fields(result)
        if field.metadata.get("public", True)
    }
    return create_model(result.__name__, __base__=Answer, **public)


class Entry(_public(hitherto.Entry)):  # type: ignore[misc]
    """One immutable row of the log."""


class RunRecord(_public(hitherto.RunRecord)):  # type: ignore[misc]
    """When a run started and ended, and how."""


class Fact(_public(hitherto.Fact)):  # type: ignore[misc]
    """One value of a subject's attribute, and when it held."""


class Hit(_public(hitherto.Hit)):  # type: ignore[misc]
    """A passage of one entry or document, word for word but for masked credentials."""

    role: Role


class Number(_public(hitherto.Number)):  # type: ignore[misc]
    """A number of a thread's newest observation."""


class Add(Arguments):
    messages: list[Message] | Message
    """Or a provider's whole reply, which brings its own usage."""
    usage: dict[str, Any] | None = None
    """The provider's token counts for the call that produced them."""
    mode: Mode = "auto"
    """`append` says that all are new, and `sync` that they are the whole conversation. With `auto`, hitherto tells."""


class Context(Answer):
    """A prompt."""

    request: dict[str, Any]
    """Fields for the provider's request: `messages`; `input` for Responses; `system` and `messages` for Anthropic;
    `instructions` and `messages` for the Vercel AI SDK."""
    tokens: int
    lesson_ids: list[int]
    """The lessons chosen for this turn, best first. An outcome's `used` can name some of them."""
    explanation: Explanation | None
    """Null unless `explain` asked for it."""


class BuildContext(Arguments):
    budget: Budget = 8000
    instructions: str = ""
    tools: list[dict[str, Any]] | None = None
    """Counted against the budget."""
    live: str = ""
    """Volatile state: shown, never remembered."""
    preview: bool = False
    """Store nothing and call no model. A reader may ask for this."""
    format: Format = "openai"
    explain: bool = False
    """Add the tokens by tier, why each memory is there, and what was left out."""

    def of(self, conversation: Conversation) -> Context:
        context = conversation.context(
            self.budget, instructions=self.instructions, tools=self.tools, live=self.live, preview=self.preview
        )
        return rendered(context, self.format, self.explain)


def rendered(context: hitherto.Context, format: Format, explain: bool) -> Context:
    match format:
        case "openai":
            request = {"messages": context.to_openai()}
        case "responses":
            request = {"input": context.to_responses()}
        case "anthropic":
            request = context.to_anthropic()
        case "vercel":
            request = context._prompt.to_vercel()
    return Context(
        request=request,
        tokens=context.tokens,
        lesson_ids=[lesson.id for lesson in context.lessons],
        explanation=context.explain() if explain else None,
    )
