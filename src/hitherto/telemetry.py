"""OpenTelemetry spans, by the GenAI conventions. They do nothing until the application sets a tracer provider."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from opentelemetry import trace

from hitherto.credentials import mask

CONTENT_VARIABLES = ("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "OTEL_INSTRUMENTATION_GENAI_CAPTURE_CONTENT")
"""Versions of the conventions differ in the name."""
MAX_TEXT_CHARS = 10_000

_CONVENTIONAL_NAMES = {
    "add": "create_memory",
    "observe": "create_memory",
    "remember": "create_memory",
    "context": "search_memory",
    "brief": "search_memory",
    "recall": "search_memory",
    "consolidate": "upsert_memory",
}
_TOKENS = {
    "gen_ai.usage.input_tokens": "input_tokens",
    "gen_ai.usage.cache_read.input_tokens": "cached_tokens",
    "gen_ai.usage.output_tokens": "output_tokens",
}

tracer = trace.get_tracer("hitherto")


class Span:
    """Stored text gets in only through `content`. An error gives its type alone, since its message may quote some."""

    def __init__(self, name: str, kind: trace.SpanKind, attributes: Mapping[str, Any]) -> None:
        self._span = tracer.start_span(name, kind=kind, attributes=_known(attributes))

    @contextmanager
    def current(self) -> Iterator["Span"]:
        """Make it the parent of the spans in the block, and end it afterwards."""
        with trace.use_span(self._span, end_on_exit=True, record_exception=False, set_status_on_exception=False):
            try:
                yield self
            except Exception as error:
                self.fail(type(error).__name__)
                raise

    def set(self, attributes: Mapping[str, Any]) -> None:
        self._span.set_attributes(_known(attributes))

    def fail(self, kind: str) -> None:
        self._span.set_attribute("error.type", kind)
        self._span.set_status(trace.StatusCode.ERROR)

    def end(self) -> None:
        if self._span.is_recording():
            self._span.end()

    def content(self, name: str, make: Callable[[], object]) -> None:
        """Set an attribute that holds text, if the application has asked for those."""
        if self._span.is_recording() and wants_content():
            value = _masked(make())
            self._span.set_attribute(name, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))

    def records(self, records: Iterable[tuple[int | str | None, str]]) -> None:
        """What was stored or found: each one's id and text."""
        if self._span.is_recording():
            found = [{"content": text} | ({"id": str(id_)} if id_ else {}) for id_, text in records]
            self.set({"gen_ai.memory.record.count": len(found)})
            self.content("gen_ai.memory.records", lambda: found)

    def messages(self, name: str, make: Callable[[], Iterable[tuple[str, str]]]) -> None:
        """A model's input or output: each message's role and text."""
        self.content(name, lambda: [{"role": r, "parts": [{"type": "text", "content": text}]} for r, text in make()])

    def usage(self, spent: Sequence[Any]) -> None:
        """The sum of some `Usage` records, if there are any."""
        for name, own in _TOKENS.items() if spent else ():
            self._span.set_attribute(name, sum(getattr(used, own) for used in spent))


def wants_content() -> bool:
    return any(
        os.environ.get(name, "").lower() in ("true", "span_only", "span_and_event") for name in CONTENT_VARIABLES
    )


def operation(call: str, space: str, thread: str | None = None) -> AbstractContextManager[Span]:
    """The span of one of memory's own calls."""
    name = _CONVENTIONAL_NAMES[call]
    place = {"gen_ai.memory.store.id": space, "gen_ai.conversation.id": thread}
    attributes = {"gen_ai.operation.name": name, "hitherto.call": call, **place}
    return Span(name, trace.SpanKind.INTERNAL, attributes).current()


def model_call(provider: str, model: str | None, purpose: str, thread: str | None = None) -> Span:
    asked = {"gen_ai.provider.name": provider, "gen_ai.request.model": model, "gen_ai.conversation.id": thread}
    attributes = {"gen_ai.operation.name": "chat", "hitherto.purpose": purpose, **asked}
    return Span(f"chat {model}" if model else "chat", trace.SpanKind.CLIENT, attributes)


def _known(attributes: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if value is not None}


def _masked(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _masked(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_masked, value))
    return mask(value)[:MAX_TEXT_CHARS] if isinstance(value, str) else value
