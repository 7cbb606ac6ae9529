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

from hitherto.agent.config import Config, PythonModel
from hitherto.agent.dry_run import Rehearsal
from hitherto.agent.executor import Abandonable, Outside
from hitherto.agent.report import Status, WakeUp
from hitherto.agent.toolsets import Equipment
from hitherto.api.memory import Memory
from hitherto.api.run import Run
from hitherto.context.prompt import Context
from hitherto.credentials import mask
from hitherto.errors import HithertoError
from hitherto.integrations import pydantic_ai as adapter
from hitherto.log import Entry
from hitherto.models import usage
from hitherto.models.llm import usage_of

_GRACE_SECONDS = 2
"""Lets a command that was stopped at the deadline have that recorded as its result."""
_LONGEST_REPLY = 4096
_RETRIES = 2
_CUT_OFF = {
    "length": "at its limit of tokens: raise max_tokens under [model_settings]",
    "content_filter": "by the provider's content filter",
    "error": "by an error at the provider",
}
_OUR_LIMITS_ONLY = ai.UsageLimits(request_limit=None)
"""Pydantic AI's would stop a run between a call and its result."""


@dataclass
class Loop:
    config: Config
    memory: Memory
    outside: Outside
    report: WakeUp
    awaits_model: bool = False
    reply_held_by: str | None = None
    """The key of the limit that left the pending request's reply little room."""

    def converse(self, run: Run, live: str = "") -> None:
        """Make the approved calls, then let the model and its tools take turns until it is done."""
        equipment = self._equipment()
        remembering = _Remembering(
            self.memory,
            run,
            budget=self.config.budget,
            memory_tools=self.config.memory_tools,
            decisions=equipment.changes_world,
            live=lambda _: live,
        )
        remembering.loop = self

        async def act(agent: ai.Agent[Any, Any]) -> None:
            # Taken only now that the servers are up, so that one that is down does not use an approval up.
            calls = list(_calls_of(iter(run.take_approved, None)))
            approved = ai.DeferredToolResults(approvals={call.tool_call_id: True for call in calls})
            result = await agent.run(
                message_history=[ai.ModelResponse(calls)] if calls else None,
                deferred_tool_results=approved if calls else None,
                deps=run,
                usage_limits=_OUR_LIMITS_ONLY,
            )
            self._conclude(result.output)
            for call in result.output.approvals if isinstance(result.output, ai.DeferredToolRequests) else ():
                run.request_approval(call.tool_call_id)

        self._drive(act, equipment, remembering, run)

    def rehearse(self, observation: str) -> None:
        """Ask the model what it would do. Only read-only tools run, and only the tokens spent are stored."""
        equipment = self._equipment()

        async def act(agent: ai.Agent[Any, Any]) -> None:
            self._conclude((await agent.run(usage_limits=_OUR_LIMITS_ONLY)).output)

        self._drive(act, equipment, Rehearsal(self.config, self.memory, equipment, observation, self.admit))

    def _equipment(self) -> Equipment:
        return Equipment(self.config, self.outside, lambda: self.memory.approvals(self.config.thread))

    def _model(self) -> Model:
        named = self.config.model
        if named is None:
            raise self.outside.mistake("model", 'is missing: name one as "provider:name", or set HITHERTO_MODEL')
        model = self.outside.load(named.python, "model.python") if isinstance(named, PythonModel) else named
        if not isinstance(model, Model | str):
            raise self.outside.mistake("model.python", "must name a Pydantic AI model object")
        try:
            return infer_model(model)
        except Exception as error:  # Each provider's SDK has its own error for a missing key.
            raise self.outside.mistake("model", mask(str(error))) from error

    def _drive(
        self,
        act: Callable[[ai.Agent[Any, Any]], Awaitable[None]],
        equipment: Equipment,
        capability: AbstractCapability[Any],
        run: Run | None = None,
    ) -> None:
        settings: Any = {"cache": True} | self.config.model_settings
        agent = ai.Agent[Any, Any](
            self._model(),
            instructions=self.config.instructions,
            output_type=[str, None, ai.DeferredToolRequests],
            toolsets=equipment.toolsets,
            capabilities=[capability, equipment, _Counting(self, run), UseThreadExecutor(Abandonable())],
            model_settings=settings,
            retries=_RETRIES,
        )

        async def in_time() -> None:
            async with asyncio.timeout(self.outside.seconds_left + _GRACE_SECONDS), agent:
                await act(agent)

        try:
            asyncio.run(in_time())
        except HithertoError:
            raise
        except Exception as error:  # noqa: BLE001  # Providers and MCP servers raise what they like. It is reported.
            if isinstance(error, TimeoutError) and not self.outside.seconds_left:
                self._report_timeout()
            else:
                self.report.status, self.report.error = _status_of(error), _cause_of(error)

    def _report_timeout(self) -> None:
        report, stopped = self.report, self._stopped_at("seconds")
        if self.awaits_model and not report.model_calls:
            report.status, report.error = "outage", f"{stopped}, with no answer from the model"
        else:
            report.status, report.error = "limit", stopped

    def _conclude(self, output: object) -> None:
        if isinstance(output, ai.DeferredToolRequests):
            self.report.status = "waiting"
        else:
            self.report.reply = str(output or "")

    def _stopped_at(self, key: str) -> str:
        return f"stopped at limits.{key} ({getattr(self.config.limits, key):,.10g})"

    def admit(self, request: ModelRequestContext, prompt_tokens: int) -> ModelRequestContext:
        """The request, if its prompt fits every limit. Its reply is held to what is left."""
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
            "seconds": not self.outside.seconds_left,
        } | {key: tokens <= 0 for key, tokens in room.items()}
        if key := next(filter(reached.get, reached), None):
            raise ai.UsageLimitExceeded(self._stopped_at(key))
        settings, tightest = request.model_settings or ai.ModelSettings(), min(room, key=room.__getitem__)
        self.awaits_model = True
        self.reply_held_by = tightest if room[tightest] < settings.get("max_tokens", _LONGEST_REPLY) else None
        return (
            replace(request, model_settings={**settings, "max_tokens": room[tightest]})
            if self.reply_held_by
            else request
        )

    def meter(self, response: ai.ModelResponse, run: Run | None) -> None:
        """For a reply that is not stored. Storing one meters it."""
        with self.memory._view.space.write() as tx:
            usage.record(tx, usage.AGENT, usage_of(response), run_id=run.id if run else None)

    def refuse(self, response: ai.ModelResponse) -> NoReturn:
        """A reply that was cut off is not stored or acted on, so the next wake-up still has the news."""
        if response.finish_reason == "length" and self.reply_held_by:
            raise ai.UsageLimitExceeded(self._stopped_at(self.reply_held_by))
        raise ai.UnexpectedModelBehavior(f"the model's reply was cut off {_CUT_OFF[str(response.finish_reason)]}")


def _calls_of(approved: Iterator[Entry]) -> Iterator[ai.ToolCallPart]:
    ids: set[str] = set()
    for asked in approved:
        # Some providers number the calls of every reply from the same start.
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


def _cause_of(error: Exception) -> str:
    # Pydantic AI appends whole bodies, and advice about its own limits, which are not the ones that were reached.
    cause = re.split(r"\n|\. Consider raising", str(error))[0] or repr(error)
    return ("the model call failed: " if isinstance(error, ai.ModelAPIError) else "") + mask(cause)


class _Remembering(adapter.HithertoCapability):
    loop: Loop

    def _with_context(self, request: ModelRequestContext, context: Context) -> ModelRequestContext:
        return self.loop.admit(super()._with_context(request, context), context.tokens)


@dataclass
class _Counting(AbstractCapability[Any]):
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
