"""The arguments and answers that threads and runs have in common."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from hitherto.api.conversation import Conversation
from hitherto.api.view import MAX_BUDGET
from hitherto.context.prompt import Context, Explanation
from hitherto.log import Kind, Origin
from hitherto.log.parts import Role
from hitherto.server.routes.common import Arguments

Budget = Annotated[int, Field(ge=1, le=MAX_BUDGET)]
Format = Literal["openai", "responses", "anthropic"]
Message = Annotated[dict[str, Any], Field(examples=[{"role": "user", "content": "I moved to Lisbon in May."}])]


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
    """Chat Completions, Responses or Anthropic messages, each with optional name, at, key, origin and metadata."""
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
