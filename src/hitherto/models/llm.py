"""The LLM that hitherto itself calls: with its usage recorded, a daily cap on tokens, and a timeout."""

from __future__ import annotations

import importlib.util
import logging
import re
import time
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from hitherto import telemetry
from hitherto.credentials import mask
from hitherto.errors import InvalidInput, ModelError, needs_extra
from hitherto.models import usage
from hitherto.models.loop import Loop
from hitherto.store import Space
from hitherto.values import glimpse

if TYPE_CHECKING:
    from pydantic_ai import ModelResponse, ModelSettings
    from pydantic_ai.models import Model
    from typing_extensions import TypeVar

    T = TypeVar("T", default=str)


DAILY_TOKENS = 1_000_000
"""What hitherto's own calls may spend in a space per UTC day, unless its `daily_tokens` setting differs."""
REASONING_TOKENS = 8_000
"""Added to a call's limit for a model that reasons, since providers count reasoning against that limit."""

_CALLERS_MODELS = Loop()
"""A model object's connections belong to the loop that opened them, and the caller may give it to another `Memory`."""


class OverCap(ModelError):
    """The space has spent its tokens for the day."""


class BadAnswer(ModelError):
    """The model was reached, but its answer was empty, cut off or malformed."""


def require_pydantic_ai() -> None:
    """Raise if the `llm` extra is missing, without the two seconds that importing it takes."""
    with needs_extra("llm"):
        if importlib.util.find_spec("pydantic_ai") is None:
            raise ModuleNotFoundError(name="pydantic_ai")


def usage_of(response: ModelResponse) -> usage.Usage:
    cost = None
    with suppress(LookupError, ValueError):  # Local and unlisted models have no price.
        cost = float(response.cost().total_price) if response.model_name else None
    used = response.usage
    return usage.Usage(used.input_tokens, used.cache_read_tokens, used.output_tokens, response.model_name, cost)


def _ran_out_reasoning(response: ModelResponse) -> bool:
    reasoned = response.thinking or response.usage.details.get("reasoning_tokens") or not response.parts
    return response.finish_reason == "length" and bool(reasoned)


class Llm:
    """Never call it inside a transaction: it waits on the network, and then writes its usage."""

    def __init__(self, model: Model | str) -> None:
        is_named = isinstance(model, str) and (model == "test" or re.fullmatch(r"[\w/-]+:\S+", model))
        if not is_named and not hasattr(model, "request_stream"):
            raise InvalidInput(
                f'a model is a Pydantic AI model or a name such as "openai:gpt-6-luna", not {glimpse(model)}'
            )
        require_pydantic_ai()
        self._model = model
        self._has_reasoned = False
        self._loop = Loop() if isinstance(model, str) else _CALLERS_MODELS

    def ask(
        self,
        space: Space,
        purpose: str,
        instructions: str,
        prompt: str,
        *,
        max_tokens: int,
        seconds: float,
        output: type[T] = str,  # type: ignore[assignment]
    ) -> T:
        """The model's answer, as text or as the type `output`. An empty or cut-off one raises `ModelError`."""
        with space.read() as tx:
            cap, spent = tx.settings.get("daily_tokens", DAILY_TOKENS), usage.spent_today(tx, by_agent=False)
        if spent >= cap:
            raise OverCap(f"the daily cap of {cap:,} tokens is spent ({spent:,} used); it renews at 00:00 UTC")
        responses: list[ModelResponse] = []
        failure = None
        with telemetry.model_call(*self._names(), purpose).current() as span:
            span.messages("gen_ai.input.messages", lambda: [("system", instructions), ("user", prompt)])
            call = partial(self._ask_with_room, instructions, prompt, output, max_tokens, seconds, responses)
            try:
                answer: T = self._loop.run(call)
                span.messages("gen_ai.output.messages", lambda: [("assistant", str(answer))])
                return answer
            except ModelError as error:
                # Only the kind is kept: a provider's message may quote text that is later erased.
                failure = type(error.__cause__ or error).__name__
                raise
            finally:
                usages = [usage_of(response) for response in responses]
                span.usage(usages)
                with space.write() as tx:
                    for used in usages or [usage.Usage()]:
                        usage.record(tx, purpose, used, error=failure)

    def _names(self) -> tuple[str, str]:
        """The provider's and the model's."""
        if isinstance(self._model, str):
            provider, _, name = self._model.partition(":")
            return provider, name
        return self._model.system, self._model.model_name

    async def _ask_with_room(
        self,
        instructions: str,
        prompt: str,
        output: type[Any],
        max_tokens: int,
        seconds: float,
        responses: list[ModelResponse],
    ) -> Any:
        """A model that is not known to reason, such as a local one, is asked again once it is seen to."""
        started = time.monotonic()
        try:
            return await self._ask(instructions, prompt, output, max_tokens, seconds, responses)
        except BadAnswer:
            if self._has_reasoned or not any(map(_ran_out_reasoning, responses)):
                raise
        self._has_reasoned = True
        return await self._ask(
            instructions, prompt, output, max_tokens, seconds - (time.monotonic() - started), responses
        )

    async def _ask(
        self,
        instructions: str,
        prompt: str,
        output: type[Any],
        max_tokens: int,
        seconds: float,
        responses: list[ModelResponse],
    ) -> Any:
        import anyio
        from pydantic_ai import (
            Agent,
            ModelHTTPError,
            ModelResponse,
            NativeOutput,
            UnexpectedModelBehavior,
            capture_run_messages,
        )
        from pydantic_ai.models import infer_model

        with capture_run_messages() as messages:
            try:
                self._model = model = infer_model(self._model)
                # A schema that the provider enforces works with models too weak to call a tool.
                native = output is not str and model.profile.get("supports_json_schema_output", False)
                settings: ModelSettings = {"max_tokens": max_tokens}
                if model.profile.get("thinking_always_enabled") or model.profile.get("thinking_enabled_by_default"):
                    self._has_reasoned, settings["thinking"] = True, "low"
                settings["max_tokens"] += REASONING_TOKENS * self._has_reasoned
                agent = Agent(
                    model,
                    output_type=NativeOutput(output) if native else output,
                    instructions=instructions,
                    retries=0,
                    model_settings=settings,
                )
                agent.instrument = False  # `ask` makes the span. An app's own settings would put stored text in one.
                with anyio.fail_after(seconds):
                    result = await agent.run(prompt)
            except TimeoutError as error:
                raise ModelError(f"the model did not answer within {seconds:.0f} s") from error
            except UnexpectedModelBehavior as error:
                wanted = "text" if output is str else "the JSON that was asked for"
                raise BadAnswer(f"the model's answer was empty, cut off or not {wanted}") from error
            except ModelHTTPError as error:
                # Failures are stored, and a provider's reply may quote text that is later erased.
                logging.getLogger("hitherto").warning("%s answered: %.500s", error.model_name, mask(str(error.body)))
                raise ModelError(f"the call to {error.model_name} failed with status {error.status_code}") from error
            except Exception as error:  # Providers and custom models raise what they like.
                raise ModelError(f"the model call failed: {mask(str(error) or repr(error)):.300}") from error
            finally:
                responses.extend(message for message in messages if isinstance(message, ModelResponse))
        if result.response.finish_reason in ("length", "content_filter", "error"):
            raise BadAnswer(f"the model's answer was cut off ({result.response.finish_reason})")
        if isinstance(result.output, str) and not result.output.strip():
            raise BadAnswer("the model's answer was empty")
        return result.output

    def close(self) -> None:
        if self._loop is not _CALLERS_MODELS:
            self._loop.close()
