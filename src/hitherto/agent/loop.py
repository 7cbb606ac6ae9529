"""The model's part of a wake-up, on Pydantic AI. Only a wake-up that has news imports this."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

import pydantic_ai as ai
from pydantic_ai import RunContext
from pydantic_ai.capabilities import AbstractCapability, UseThreadExecutor
from pydantic_ai.exceptions import ModelQuotaExceededError, ModelRequestRejectedError
from pydantic_ai.models import Model, ModelRequestContext, infer_model

from hitherto import telemetry
from hitherto.agent.config import Config, PythonModel
from hitherto.agent.dry_run import DryRun
from hitherto.agent.executor import DaemonThreads, Executor
from hitherto.agent.report import Status, WakeUp
from hitherto.agent.toolsets import ConfiguredTools
from hitherto.api.context import Context
from hitherto.api.memory import Memory
from hitherto.api.run import Run
from hitherto.credentials import mask
from hitherto.errors import HithertoError
from hitherto.integrations import pydantic_ai as adapter
from hitherto.log import Entry
from hitherto.models import usage
from hitherto.models.llm import usage_of

_GRACE_SECONDS = 2
"""Time after the deadline in which to record that a command was stopped."""
_LONGEST_REPLY = 4096
_RETRIES = 2
_CUT_OFF = {
    "length": "at its limit of tokens: raise max_tokens under [model_settings]",
    "content_filter": "by the provider's content filter",
    "error": "by an error at the provider",
}
_OUR_LIMITS_ONLY = ai.UsageLimits(request_limit=None)
"""Turns off Pydantic AI's own limit, which would stop a run between a call and its result."""


@dataclass
class Loop:
    config: Config
    memory: Memory
    executor: Executor
    report: WakeUp
    awaits_model: bool = False
    reply_limited_by: str | None = None
    """The key of the limit that lowered the pending request's `max_tokens`, if one did."""

    def run_model(self, run: Run, live: str = "") -> None:
        """Make the approved calls, then let the model and its tools take turns until it is done."""
        tools = self._tools()
        memory = _MemoryWithinLimits(
            self.memory,
            run,
            budget=self.config.budget,
            memory_tools=self.config.memory_tools,
            decisions=tools.changes_world,
            live=lambda _: live,
        )
        memory.loop = self

        async def act(agent: ai.Agent[Any, Any]) -> None:
            # Each approval is handed out once, so it is taken only after the MCP servers have started.
            calls = list(_calls_of(iter(run.take_approved, None)))
            approved = ai.DeferredToolResults(approvals={call.tool_call_id: True for call in calls})
            result = await agent.run(
                message_history=[ai.ModelResponse(calls)] if calls else None,
                deferred_tool_results=approved if calls else None,
                deps=run,
                usage_limits=_OUR_LIMITS_ONLY,
            )
            self._report_output(result.output)
            for call in result.output.approvals if isinstance(result.output, ai.DeferredToolRequests) else ():
                run.request_approval(call.tool_call_id)

        self._run_agent(act, tools, memory, run)

    def dry_run(self, observation: str) -> None:
        """Ask the model what it would do. Only read-only tools run, and only the tokens spent are stored."""
        tools = self._tools()

        async def act(agent: ai.Agent[Any, Any]) -> None:
            self._report_output((await agent.run(usage_limits=_OUR_LIMITS_ONLY)).output)

        self._run_agent(act, tools, DryRun(self.config, self.memory, tools, observation, self.admit))

    def _tools(self) -> ConfiguredTools:
        return ConfiguredTools(self.config, self.executor, lambda: self.memory.approvals(self.config.thread))

    def _model(self) -> Model:
        named = self.config.model
        if named is None:
            raise self.executor.config_error("model", 'is missing: name one as "provider:name", or set HITHERTO_MODEL')
        model = self.executor.load(named.python, "model.python") if isinstance(named, PythonModel) else named
        if not isinstance(model, Model | str):
            raise self.executor.config_error("model.python", "must name a Pydantic AI model object")
        try:
            return infer_model(model)
        except Exception as error:  # Each provider's SDK has its own error for a missing key.
            raise self.executor.config_error("model", mask(str(error))) from error

    def _run_agent(
        self,
        act: Callable[[ai.Agent[Any, Any]], Awaitable[None]],
        tools: ConfiguredTools,
        capability: AbstractCapability[Any],
        run: Run | None = None,
    ) -> None:
        settings: Any = {"cache": True} | self.config.model_settings
        agent = ai.Agent[Any, Any](
            self._model(),
            instructions=self.config.instructions,
            output_type=[str, None, ai.DeferredToolRequests],
            toolsets=tools.toolsets,
            capabilities=[capability, tools, _UsageCounter(self, run), UseThreadExecutor(DaemonThreads())],
            model_settings=settings,
            retries=_RETRIES,
        )
        agent.instrument = ai.InstrumentationSettings(include_content=telemetry.wants_content())

        async def in_time() -> None:
            async with asyncio.timeout(self.executor.seconds_left + _GRACE_SECONDS), agent:
                await act(agent)

        try:
            asyncio.run(in_time())
        except HithertoError:
            raise
        except Exception as error:  # noqa: BLE001  # Providers and MCP servers raise what they like. It is reported.
            if isinstance(error, TimeoutError) and not self.executor.seconds_left:
                self._report_timeout()
            else:
                self.report.status, self.report.error = _status_of(error), _message_of(error)

    def _report_timeout(self) -> None:
        report, stopped = self.report, self._stopped_at("seconds")
        if self.awaits_model and not report.model_calls:
            report.status, report.error = "outage", f"{stopped}, with no answer from the model"
        else:
            report.status, report.error = "limit", stopped

    def _report_output(self, output: object) -> None:
        if isinstance(output, ai.DeferredToolRequests):
            self.report.status = "waiting"
        else:
            self.report.reply = str(output or "")

    def _stopped_at(self, key: str) -> str:
        return f"stopped at limits.{key} ({getattr(self.config.limits, key):,.10g})"

    def admit(self, request: ModelRequestContext, prompt_tokens: int) -> ModelRequestContext:
        """Raise if a limit has been reached. Otherwise cap the reply at the tokens that the limits leave."""
        limits, report = self.config.limits, self.report
        with self.memory._view.space.read() as tx:
            today = usage.spent_today(tx, by_agent=True)
        room = {
            "tokens_per_day": limits.tokens_per_day - today - prompt_tokens,
            "tokens": limits.tokens - report.tokens - prompt_tokens,
        }
        reached = {
            "model_calls": report.model_calls >= limits.model_calls,
            "tool_calls": len(report.tool_calls) > limits.tool_calls,
            "seconds": not self.executor.seconds_left,
        } | {key: tokens <= 0 for key, tokens in room.items()}
        if key := next(filter(reached.get, reached), None):
            raise ai.UsageLimitExceeded(self._stopped_at(key))
        settings, tightest = request.model_settings or ai.ModelSettings(), min(room, key=room.__getitem__)
        self.awaits_model = True
        self.reply_limited_by = tightest if room[tightest] < settings.get("max_tokens", _LONGEST_REPLY) else None
        if not self.reply_limited_by:
            return request
        return replace(request, model_settings={**settings, "max_tokens": room[tightest]})

    def meter(self, response: ai.ModelResponse, run: Run | None) -> None:
        """Record the usage of a reply that is not stored. For the others, `add` records it."""
        with self.memory._view.space.write() as tx:
            usage.record(tx, usage.AGENT, usage_of(response), run_id=run.id if run else None)

    def refuse(self, response: ai.ModelResponse) -> NoReturn:
        """A reply that was cut off is not stored or acted on, so the next wake-up still has the news."""
        if response.finish_reason == "length" and self.reply_limited_by:
            raise ai.UsageLimitExceeded(self._stopped_at(self.reply_limited_by))
        raise ai.UnexpectedModelBehavior(f"the model's reply was cut off {_CUT_OFF[str(response.finish_reason)]}")


def _calls_of(approved: Iterator[Entry]) -> Iterator[ai.ToolCallPart]:
    ids: set[str] = set()
    for asked in approved:
        # Some providers reuse call ids in every reply.
        call_id = asked.data["call_id"] + (f"_{asked.id}" if asked.data["call_id"] in ids else "")
        ids.add(call_id)
        yield ai.ToolCallPart(asked.data["tool"], asked.data["arguments"], call_id)


def _status_of(error: Exception) -> Status:
    if isinstance(error, ai.UsageLimitExceeded):
        return "limit"
    # A refused key or request, or an empty account, is refused again next time, so it needs a person.
    if isinstance(error, ModelRequestRejectedError | ModelQuotaExceededError):
        return "failed"
    if isinstance(error, ai.ModelHTTPError):
        return "outage" if error.status_code in (408, 409, 429) or error.status_code >= 500 else "failed"
    return "outage" if isinstance(error, ai.ModelAPIError | ai.FallbackExceptionGroup) else "failed"


def _message_of(error: Exception) -> str:
    # Pydantic AI appends whole bodies, and advice about its own limits, which are not the ones that were reached.
    cause = re.split(r"\n|\. Consider raising", str(error))[0] or repr(error)
    return ("the model call failed: " if isinstance(error, ai.ModelAPIError) else "") + mask(cause)


class _MemoryWithinLimits(adapter.HithertoCapability):
    """The memory capability, with each request checked against the limits once its prompt is built."""

    loop: Loop

    def _with_context(self, request: ModelRequestContext, context: Context) -> ModelRequestContext:
        return self.loop.admit(super()._with_context(request, context), context.tokens)


@dataclass
class _UsageCounter(AbstractCapability[Any]):
    """Counts calls and tokens, and refuses replies that were cut off and tool calls past the limit."""

    loop: Loop
    run: Run | None
    """None in a dry run."""
    past_limit: set[str] = field(default_factory=set)

    async def before_tool_validate(
        self, ctx: RunContext[Any], *, call: ai.ToolCallPart, tool_def: ai.ToolDefinition, args: Any
    ) -> Any:
        if call.tool_call_id in self.past_limit:
            raise ai.ToolFailed("This call was not made: the run had reached its limit of tool calls.")
        return args

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ai.ModelResponse
    ) -> ai.ModelResponse:
        report, self.loop.awaits_model = self.loop.report, False
        if not response.usage.total_tokens:
            # An endpoint that reports no usage must not escape the limits.
            response.usage = ai.RequestUsage(input_tokens=self.loop.config.budget)
        allowed = self.loop.config.limits.tool_calls - len(report.tool_calls)
        self.past_limit = {call.tool_call_id for call in response.tool_calls[allowed:]}
        report.model_calls += 1
        report.tokens += response.usage.total_tokens
        is_cut_off = response.finish_reason in _CUT_OFF
        if is_cut_off or self.run is None:
            self.loop.meter(response, self.run)
        if is_cut_off:
            self.loop.refuse(response)
        report.tool_calls += [f"{call.tool_name}({call.args_as_json_str()})" for call in response.tool_calls]
        return response
