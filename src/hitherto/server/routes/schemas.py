"""The arguments and answers that several modules of routes have in common.

A result of the library is answered as it is, unless it has fields that are not public. Those are spelt out here.
"""

from datetime import datetime
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema

from hitherto.api.conversation import Conversation
from hitherto.api.view import MAX_BUDGET
from hitherto.context import prompt
from hitherto.context.prompt import Explanation
from hitherto.facts.timeline import Evidence, Value
from hitherto.log import Kind, Origin
from hitherto.log.parts import Role
from hitherto.log.runs import Status as RunStatus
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
    "anyOf": [{"required": ["role"]}, {"required": ["type"]}, {"required": ["choices"]}, {"required": ["output"]}],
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
    """Whose word it is, which decides what may be learned from it."""
    text: str
    at: datetime
    message: dict[str, Any]
    """The message as it was given. For other kinds, a chat message that holds `text`."""
    speaker: str | None
    thread: str | None
    """Null for what belongs to no thread, such as a note."""
    run_id: int | None
    about_id: int | None
    """The entry or run that this one answers or judges."""
    key: str | None
    metadata: dict[str, Any]
    """The caller's own."""
    data: dict[str, Any]
    """The fields of its kind, such as an outcome's `score`, or an approval's `call_id`, `tool` and `arguments`."""
    recall: bool
    """False if it is kept out of search."""
    withdrawn: bool
    """True once a rewind has taken it back."""


class RunRecord(Answer):
    id: int
    thread: str
    started_at: datetime
    ended_at: datetime | None
    status: RunStatus


class Fact(Answer):
    """One value of a subject's attribute, and when it held."""

    id: int
    subject: str
    attribute: str
    value: Value
    valid_from: datetime
    valid_until: datetime | None
    learned_at: datetime
    origin: Origin
    pinned: bool
    """True if it is in every prompt."""
    many: bool
    """True if it holds beside the attribute's other values."""
    ended_by: Literal["replacement", "retraction", "expiry"] | None
    """Why it has a `valid_until`."""
    sources: list[Evidence]


class Hit(Answer):
    """A passage of one entry, word for word but for masked credentials."""

    text: str
    speaker: str | None
    role: Role
    origin: Origin
    kind: Kind
    at: datetime
    entry_id: int
    run_id: int | None
    thread: str | None
    score: float
    why: dict[str, float]
    """What each signal added to the score."""
    question: str | None
    """What a bare "Yes" or "No" answered, or the call behind a tool's result."""


class Add(Arguments):
    messages: list[Message] | Message
    """Or a provider's whole reply, which brings its own usage."""
    usage: dict[str, Any] | None = None
    """The provider's token counts for the call that produced them."""


class Context(Answer):
    """A prompt."""

    request: dict[str, Any]
    """Fields for the provider's request: `messages`; `input` for Responses; `system` and `messages` for Anthropic."""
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


def rendered(context: prompt.Context, format: Format, explain: bool) -> Context:
    match format:
        case "openai":
            request = {"messages": context.to_openai()}
        case "responses":
            request = {"input": context.to_responses()}
        case "anthropic":
            request = context.to_anthropic()
    return Context(
        request=request,
        tokens=context.tokens,
        lesson_ids=[lesson.id for lesson in context.lessons],
        explanation=context.explain() if explain else None,
    )
