"""The arguments and answers that threads and runs have in common."""

from datetime import datetime
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema

from hitherto.api.conversation import Conversation
from hitherto.api.view import MAX_BUDGET
from hitherto.context.prompt import Context, Explanation
from hitherto.log import Kind, Origin
from hitherto.log.parts import Role
from hitherto.server.routes.common import Arguments

Budget = Annotated[int, Field(ge=1, le=MAX_BUDGET)]
Format = Literal["openai", "responses", "anthropic"]
# Described, not validated here: the library reads three protocols' messages, and keeps fields that it does not know.
_MESSAGE = {
    "type": "object",
    "description": "A Chat Completions or Anthropic message, or a Responses item.",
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
    "anyOf": [{"required": ["role"]}, {"required": ["type"]}],
    "additionalProperties": True,
}
Message = Annotated[dict[str, Any], WithJsonSchema(_MESSAGE)]


class Answer(BaseModel):
    model_config = ConfigDict(from_attributes=True, use_attribute_docstrings=True)


class Entry(Answer):
    """One immutable row of the log."""

    id: int
    kind: Kind
    role: Role
    origin: Origin
    text: str
    at: datetime
    message: dict[str, Any]
    speaker: str | None
    thread_id: int | None
    run_id: int | None
    about_id: int | None
    key: str | None
    metadata: dict[str, Any]
    data: dict[str, Any]
    recall: bool
    withdrawn: bool


class Add(Arguments):
    messages: list[Message] | Message
    usage: dict[str, Any] | None = None
    """The provider's token counts for the call that produced them."""


class Prompt(Answer):
    request: dict[str, Any]
    """Fields for the provider's request: `messages`; `input` for Responses; `system` and `messages` for Anthropic."""
    tokens: int
    budget: int
    lessons: list[int]
    """The ids of the lessons chosen for this turn, best first."""
    explanation: Explanation | None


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

    def of(self, conversation: Conversation) -> Prompt:
        context = conversation.context(
            self.budget, instructions=self.instructions, tools=self.tools, live=self.live, preview=self.preview
        )
        return prompt(context, self.format, self.explain)


def prompt(context: Context, format: Format, explain: bool) -> Prompt:
    match format:
        case "openai":
            request = {"messages": context.to_openai()}
        case "responses":
            request = {"input": context.to_responses()}
        case "anthropic":
            request = context.to_anthropic()
    return Prompt(
        request=request,
        tokens=context.tokens,
        budget=context.budget,
        lessons=[lesson.id for lesson in context.lessons],
        explanation=context.explain() if explain else None,
    )
