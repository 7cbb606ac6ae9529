"""The memory tools, for a program that calls its own model."""

from typing import Annotated, Any

from fastapi import Query
from pydantic import Field

from hitherto.api.memory import Memory
from hitherto.server.access import Caller, CurrentCaller, SpaceMemory
from hitherto.server.routes import schemas
from hitherto.server.routes.common import NO_RETRY, Arguments, Id, Routes, Text
from hitherto.tools import MemoryTools, ToolDefinition
from hitherto.tools.catalogue import TOOLS
from hitherto.tools.dispatch import MAX_TOKENS, THREAD

router = Routes("tools")


class Tools(schemas.Answer):
    """The same tools, by themselves and as the `tools` of each protocol's request."""

    definitions: list[ToolDefinition]
    openai: list[dict[str, Any]]
    responses: list[dict[str, Any]]
    anthropic: list[dict[str, Any]]


class _ToolOptions(Arguments):
    run_id: Id | None = None
    """The run that makes the call, if you hold one."""
    thread: Text = THREAD
    """Without a run, it gets the call's decision, alert or request to forget."""
    max_tokens: schemas.Budget = MAX_TOKENS
    """Bounds each result."""

    def tools(self, memory: Memory, only: list[str] | None) -> MemoryTools:
        return MemoryTools(memory, only=only, thread=self.thread, max_tokens=self.max_tokens)


class CallTool(_ToolOptions):
    name: Text
    arguments: dict[str, Any] | str | None = None
    """An object, or JSON text."""
    call_id: str = ""
    """The model's id for the call, which goes into `message`."""


class ToolResult(schemas.Answer):
    text: str
    is_error: bool
    images: list[str]
    """The URLs, http(s) or data, of an opened entry's images."""
    message: schemas.Message
    """The result as a message for `add`, marked so that it is erased with what it quotes."""


class AnswerTools(_ToolOptions):
    reply: list[schemas.Message] | schemas.Message
    """The model's message, its Responses items, or the provider's whole reply."""
    only: Annotated[list[Text], Field(max_length=100)] | None = None
    """The tools that the model was offered, if not all of them."""


@router.read("/tools")
def tools_list(
    memory: SpaceMemory, caller: CurrentCaller, only: Annotated[list[str] | None, Query(max_length=100)] = None
) -> Tools:
    """The memory tools that this key may call, or those named. A reader's key gets the ones that only read."""
    tools = MemoryTools(memory, only=_allowed(caller, only))
    return Tools(
        definitions=tools.definitions,
        openai=tools.to_openai(),
        responses=tools.to_responses(),
        anthropic=tools.to_anthropic(),
    )


@router.call("/tools/call", "reader", extra=NO_RETRY)
def tools_call(given: CallTool, memory: SpaceMemory, caller: CurrentCaller) -> ToolResult:
    """Run one tool, with the agent's authority. The model's mistakes come back as a result with `is_error`."""
    tools = given.tools(memory, _allowed(caller, [given.name] if given.name in TOOLS else None))
    result = tools.call(given.name, given.arguments, run=None if given.run_id is None else memory.run(given.run_id))
    message = result.message(given.call_id)
    return ToolResult(text=result.text, is_error=result.is_error, images=list(result.images), message=message)


@router.call("/tools/answer", "agent", extra=NO_RETRY)
def tools_answer(given: AnswerTools, memory: SpaceMemory) -> list[schemas.Message]:
    """Run a reply's calls to memory tools, and return their results for `add`. Other calls are left to you."""
    run = None if given.run_id is None else memory.run(given.run_id)
    return given.tools(memory, given.only).answer(given.reply, run)


def _allowed(caller: Caller, names: list[str] | None) -> list[str]:
    if names is None:
        return [name for name, tool in TOOLS.items() if tool.read_only or caller.has("agent")]
    if any(name in TOOLS and not TOOLS[name].read_only for name in names):
        caller.require("agent")
    return names
