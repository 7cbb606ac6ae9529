"""A capability that gives any Pydantic AI agent a thread: its history, budgeted context and memory tools."""

import asyncio
from collections.abc import Callable, Collection, Iterable
from contextlib import AsyncExitStack
from copy import copy
from typing import Any

import anyio
import pydantic_ai as ai
from pydantic_ai import RunContext
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.exceptions import ToolFailedError, ToolRetryError
from pydantic_ai.models import ModelRequestContext

from hitherto.api.aio import AsyncThread
from hitherto.api.context import Context
from hitherto.api.history import AnyMemory, History, NameOrRun
from hitherto.api.run import Run
from hitherto.api.view import checked_budget
from hitherto.integrations.pydantic_ai import requests
from hitherto.integrations.pydantic_ai.messages import from_request, to_media
from hitherto.integrations.pydantic_ai.transcript import LOOK_BACK, Transcript
from hitherto.tools import MemoryTools, ToolDefinition, reasons
from hitherto.tools.dispatch import ToolSet


class HithertoCapability(AbstractCapability[Any]):
    """Each agent run is a run of the thread. Every step is stored as it happens, and the prompt comes from memory."""

    def __init__(
        self,
        memory: AnyMemory | Callable[[RunContext[Any]], AnyMemory],
        thread: NameOrRun | Callable[[RunContext[Any]], NameOrRun],
        *,
        budget: int = 8000,
        memory_tools: Iterable[str] | None = None,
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
        self._tool_names = [each.name for each in ToolSet(memory_tools).definitions]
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
        HithertoCapability._begin(own, ctx)
        return own

    def _begin(self, ctx: RunContext[Any]) -> None:
        history = History(
            self._which_memory(ctx) if callable(self._which_memory) else self._which_memory,
            self._which_thread(ctx) if callable(self._which_thread) else self._which_thread,
        )
        self._memory, self._thread = history.memory, history.conversation
        self._tools = MemoryTools(self._memory, only=self._tool_names)
        self._reasons: dict[str, reasons.Reason] = {}
        self._has_prompt = ctx.prompt is not None

    def get_toolset(self) -> ai.FunctionToolset[Any] | None:
        if self._tools is None:
            return None
        return ai.FunctionToolset([self._tool(self._tools, each) for each in self._tools.definitions], id="hitherto")

    def _tool(self, tools: MemoryTools, definition: ToolDefinition) -> ai.Tool[Any]:
        async def call(ctx: RunContext[Any], /, **arguments: Any) -> object:
            result = await asyncio.to_thread(tools.call, definition.name, arguments, run=self._run)
            await self._transcript.add_result([result.message(str(ctx.tool_call_id))])
            if result.is_error:
                raise ai.ToolFailed(result.text)
            return [result.text, *map(to_media, result.images)] if result.images else result.text

        return ai.Tool.from_schema(call, definition.name, definition.description, definition.parameters, takes_ctx=True)

    async def wrap_run(self, ctx: RunContext[Any], *, handler: Any) -> Any:
        async with AsyncExitStack() as stack:
            if isinstance(self._thread, Run):
                self._run = self._thread
            else:
                self._run = (await stack.enter_async_context(AsyncThread(self._thread).run(self._wait))).sync
            thread = AsyncThread(self._memory.thread(self._run.thread))
            recent = await thread.entries(limit=LOOK_BACK, latest=True)
            self._transcript = Transcript(History(self._memory, self._run), recent, has_prompt=self._has_prompt)
            try:
                result = await handler()
            except BaseException:
                with anyio.CancelScope(shield=True):
                    await self._transcript.add_interrupted()
                raise
            await self._transcript.close(ctx, result.all_messages())
            return result

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        passing = requests.for_one_request(request_context.messages, ctx.messages)
        await self._transcript.catch_up(ctx, request_context.messages, but=passing)
        instructions, notes = requests.instructions_and_notes(request_context)
        notes += [requests.text_of(part.content) for part in passing]
        context = await asyncio.to_thread(
            self._run.context,
            self._budget,
            instructions="\n\n".join(instructions),
            tools=requests.definitions_of(request_context.model_request_parameters),
            live="\n\n".join(filter(None, [self._live(ctx) if self._live else "", *notes])),
        )
        return self._with_context(request_context, context)

    def _with_context(self, request: ModelRequestContext, context: Context) -> ModelRequestContext:
        return requests.with_context(request, context)

    async def wrap_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, handler: Any
    ) -> ai.ModelResponse:
        response: ai.ModelResponse = await handler(request_context)
        await self._transcript.catch_up(ctx, request_context.messages)  # A hook may have answered for the model.
        await self._transcript.add_reply(response)
        return response

    async def prepare_tools(self, ctx: RunContext[Any], tool_defs: list[ai.ToolDefinition]) -> list[ai.ToolDefinition]:
        return [requests.asking_why(each) if each.name in self._decisions else each for each in tool_defs]

    async def before_tool_validate(
        self, ctx: RunContext[Any], *, call: ai.ToolCallPart, tool_def: ai.ToolDefinition, args: Any
    ) -> Any:
        if call.tool_name in self._decisions:
            self._reasons[call.tool_call_id], args = requests.without_reason(args)
        return args

    async def wrap_tool_execute(
        self, ctx: RunContext[Any], *, call: ai.ToolCallPart, tool_def: ai.ToolDefinition, args: Any, handler: Any
    ) -> Any:
        self._transcript.expect_result(call.tool_call_id)
        decision = None
        if reason := self._reasons.pop(call.tool_call_id, None):
            what = reasons.describe_call(call.tool_name, requests.without_reason(call.args)[1])
            decision = await asyncio.to_thread(reason.record, self._run, what)
        try:
            result = await handler(args)
        except ai.ApprovalRequired:
            if decision:  # Nothing was done, and it is recorded again if the call is approved.
                entry = await asyncio.to_thread(self._memory.entry, decision.id)
                await asyncio.to_thread(History(self._memory, self._run).withdraw, [entry])
            raise
        except (ai.ToolFailed, ai.ModelRetry, ToolFailedError, ToolRetryError) as error:
            failure = ai.ToolReturnPart(call.tool_name, str(error), call.tool_call_id, outcome="failed")
            await self._transcript.add_result(from_request(failure))
            if decision and decision.check_at:
                judge = self._memory.acting_as("external")
                await asyncio.to_thread(judge.resolve, decision.id, met=False, note=f"The call failed: {error!s:.300}")
            raise
        value = result.return_value if isinstance(result, ai.ToolReturn) else result
        # Now rather than with the next request, which a slower call of the same batch may never let happen.
        await self._transcript.add_result(from_request(ai.ToolReturnPart(call.tool_name, value, call.tool_call_id)))
        return result
