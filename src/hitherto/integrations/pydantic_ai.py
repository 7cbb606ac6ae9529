"""A capability that gives any Pydantic AI agent a thread: its history, budgeted context and memory tools."""

import asyncio
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AsyncExitStack
from copy import copy
from dataclasses import asdict, replace
from itertools import takewhile
from typing import Any

from hitherto.api.aio import AsyncThread
from hitherto.api.run import Run
from hitherto.api.view import checked_budget
from hitherto.context.prompt import Context
from hitherto.errors import InvalidInput, needs_extra
from hitherto.integrations.history import AnyMemory, History, NameOrRun
from hitherto.log.parts import Result
from hitherto.models.llm import usage_of
from hitherto.tools import MemoryTools, ToolDefinition, reasons
from hitherto.tools.dispatch import Offer

with needs_extra("llm"):
    import pydantic_ai as ai
    from pydantic_ai import RunContext
    from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
    from pydantic_ai.exceptions import ToolFailedError, ToolRetryError
    from pydantic_ai.models import ModelRequestContext, ModelRequestParameters

    from hitherto.integrations.pydantic_ai_messages import from_request, from_response, to_messages

__all__ = ["HithertoCapability"]

_LOOK_BACK = 100
"""How many of a thread's last entries may hold results that a caller's own history repeats."""


class HithertoCapability(AbstractCapability[Any]):
    """Each agent run is a run of the thread. Every step is stored as it happens, and the prompt comes from memory."""

    def __init__(
        self,
        memory: AnyMemory | Callable[[RunContext[Any]], AnyMemory],
        thread: NameOrRun | Callable[[RunContext[Any]], NameOrRun],
        *,
        budget: int = 8000,
        memory_tools: Iterable[str] | None = None,
        tools: Any = None,
        decisions: Collection[str] = (),
        live: Callable[[RunContext[Any]], str] | None = None,
        wait: float = 0,
    ) -> None:
        """`thread` is a name or a run that you hold. It and `memory` can be functions of the run context.

        `memory_tools` names those to offer, if not all. `decisions` names the agent's own tools that change
        the world: each call must give its reason, and is recorded. `wait` is seconds to wait for a busy thread.
        """
        super().__init__()
        self._which_memory, self._which_thread = memory, thread
        self._budget, self._live, self._wait = checked_budget(budget), live, wait
        self._tool_names = [each.name for each in Offer(memory_tools if tools is None else tools).definitions]
        self._decisions = {decisions} if isinstance(decisions, str) else decisions
        self._tools: MemoryTools | None = None

    @classmethod
    def get_serialization_name(cls) -> None:
        """An open store cannot be written into an agent spec."""

    def get_ordering(self) -> CapabilityOrdering:
        # So that what is stored has been through every other capability, such as one that redacts.
        return CapabilityOrdering(position="outermost")

    async def for_run(self, ctx: RunContext[Any]) -> "HithertoCapability":
        own = copy(self)
        own._begin(ctx)
        return own

    def _begin(self, ctx: RunContext[Any]) -> None:
        history = History(
            self._which_memory(ctx) if callable(self._which_memory) else self._which_memory,
            self._which_thread(ctx) if callable(self._which_thread) else self._which_thread,
        )
        self._memory, self._thread = history._memory, history.conversation
        self._tools = MemoryTools(self._memory, only=self._tool_names)
        self._reasons: dict[str, reasons.Reason] = {}
        self._answered: set[str] = set()
        """The calls of the latest reply whose results are stored."""
        self._stored_step = -1

    def get_toolset(self) -> ai.FunctionToolset[Any] | None:
        if self._tools is None:
            return None
        return ai.FunctionToolset([self._tool(self._tools, each) for each in self._tools.definitions], id="hitherto")

    def _tool(self, tools: MemoryTools, definition: ToolDefinition) -> ai.Tool[Any]:
        async def call(ctx: RunContext[Any], /, **arguments: Any) -> str:
            result = await asyncio.to_thread(tools.call, definition.name, arguments, run=self._run)
            await self._store([result.message(str(ctx.tool_call_id))])
            if result.is_error:
                raise ai.ToolFailed(result.text)
            return result.text

        return ai.Tool.from_schema(call, definition.name, definition.description, definition.parameters, takes_ctx=True)

    async def wrap_run(self, ctx: RunContext[Any], *, handler: Any) -> Any:
        async with AsyncExitStack() as stack:
            if isinstance(self._thread, Run):
                self._run = self._thread
            else:
                self._run = (await stack.enter_async_context(AsyncThread(self._thread).run(self._wait))).sync
            await asyncio.to_thread(self._read_thread)
            result = await handler()
            if self._stored_step >= 0:
                # What closes a run without going to the model, such as an output tool's result.
                closing = _stored_form(_unanswered(result.all_messages()))
                await self._store([message for message in closing if message["role"] == "tool"])
            return result

    def _read_thread(self) -> None:
        recent = self._memory.thread(self._run.thread).entries(limit=_LOOK_BACK, latest=True)
        self._is_new_thread = not any(entry.kind == "message" for entry in recent) and len(recent) < _LOOK_BACK
        since_reply = takewhile(lambda e: (e.kind, e.role) != ("message", "assistant"), reversed(recent))
        self._answered = {part.call_id for entry in since_reply for part in entry.parts if isinstance(part, Result)}

    async def _store(self, messages: Sequence[dict[str, Any]], usage: object = None) -> None:
        new = [message for message in messages if message.get("tool_call_id") not in self._answered]
        self._answered |= {message["tool_call_id"] for message in new if message["role"] == "tool"}
        # One at a time, since a list that repeats the thread's last messages is taken for a replay.
        for message in new:
            await asyncio.to_thread(self._run.add, message, usage)

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        messages, parameters = request_context.messages, request_context.model_request_parameters
        if self._stored_step != ctx.run_step:  # A step may take several attempts.
            unanswered = _unanswered(messages)
            if self._is_new_thread and self._stored_step < 0:
                await asyncio.to_thread(self._run.add, _stored_form(messages[: len(messages) - len(unanswered)]))
            self._stored_step = ctx.run_step
            await self._store(_stored_form(unanswered))
        told = [p.content for message in messages for p in message.parts if isinstance(p, ai.SystemPromptPart)]
        told += [part.content for part in parameters.instruction_parts or ()]
        context = await asyncio.to_thread(
            self._run.context,
            self._budget,
            instructions="\n\n".join(told),
            tools=definitions_of(parameters),
            live=self._live(ctx) if self._live else "",
        )
        return self._with_context(request_context, context)

    def _with_context(self, request: ModelRequestContext, context: Context) -> ModelRequestContext:
        return with_context(request, context)

    async def wrap_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, handler: Any
    ) -> ai.ModelResponse:
        response: ai.ModelResponse = await handler(request_context)
        self._answered = set()
        await self._store([from_response(response)], usage_of(response))
        return response

    async def prepare_tools(self, ctx: RunContext[Any], tool_defs: list[ai.ToolDefinition]) -> list[ai.ToolDefinition]:
        return [asking_why(each) if each.name in self._decisions else each for each in tool_defs]

    async def before_tool_validate(
        self, ctx: RunContext[Any], *, call: ai.ToolCallPart, tool_def: ai.ToolDefinition, args: Any
    ) -> Any:
        if call.tool_name in self._decisions:
            self._reasons[call.tool_call_id], args = without_reason(args)
        return args

    async def wrap_tool_execute(
        self, ctx: RunContext[Any], *, call: ai.ToolCallPart, tool_def: ai.ToolDefinition, args: Any, handler: Any
    ) -> Any:
        self._answered.discard(call.tool_call_id)  # An approved call may share its id with a later one.
        decision = None
        if reason := self._reasons.pop(call.tool_call_id, None):
            what = reasons.describe_call(call.tool_name, without_reason(call.args)[1])
            decision = await asyncio.to_thread(reason.record, self._run, what)
        try:
            result = await handler(args)
        except (ai.ToolFailed, ai.ModelRetry, ToolFailedError, ToolRetryError) as error:
            failure = ai.ToolReturnPart(call.tool_name, str(error), call.tool_call_id, outcome="failed")
            await self._store(from_request(failure))
            if decision and decision.check_at:
                judge = self._memory.acting_as("external")
                await asyncio.to_thread(judge.resolve, decision.id, met=False, note=f"The call failed: {error!s:.300}")
            raise
        value = result.return_value if isinstance(result, ai.ToolReturn) else result
        # Now rather than with the next request, which a slower call of the same batch may never let happen.
        await self._store(from_request(ai.ToolReturnPart(call.tool_name, value, call.tool_call_id)))
        return result


def with_context(request: ModelRequestContext, context: Context) -> ModelRequestContext:
    """The request, with the context in place of its history and instructions."""
    system = [ai.InstructionPart(context._system)] if context._system else []
    parameters = replace(request.model_request_parameters, instruction_parts=system)
    return replace(request, messages=to_messages(context), model_request_parameters=parameters)


def definitions_of(parameters: ModelRequestParameters) -> list[object]:
    """What a request carries besides its messages, to be counted against the budget."""
    tools = [*parameters.function_tools, *parameters.output_tools]
    listed: list[object] = [
        ToolDefinition(t.name, t.description or "", t.parameters_json_schema).to_openai() for t in tools
    ]
    return listed + ([asdict(parameters.output_object)] if parameters.output_object else [])


def asking_why(tool: ai.ToolDefinition) -> ai.ToolDefinition:
    # In order, so that a crash leaves at most one of them half done.
    return replace(tool, parameters_json_schema=reasons.with_reason(tool.parameters_json_schema), sequential=True)


def without_reason(arguments: object) -> tuple[reasons.Reason, dict[str, Any]]:
    try:
        return reasons.split_reason(arguments)
    except InvalidInput as error:
        raise ai.ModelRetry(str(error)) from error


def _unanswered(messages: Sequence[ai.ModelMessage]) -> list[ai.ModelMessage]:
    """The requests since the last response. All before them is in the thread already."""
    return list(takewhile(lambda message: isinstance(message, ai.ModelRequest), reversed(messages)))[::-1]


def _stored_form(messages: Iterable[ai.ModelMessage]) -> list[dict[str, Any]]:
    stored: list[dict[str, Any]] = []
    for message in messages:
        if isinstance(message, ai.ModelResponse):
            stored.append(from_response(message))
        else:
            stored += [each for part in message.parts for each in from_request(part)]
    return stored
