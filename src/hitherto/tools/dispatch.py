"""Offers the memory tools to a model, and answers its calls."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from hitherto.api.history import History
from hitherto.api.memory import Memory
from hitherto.api.run import Run, check_space
from hitherto.errors import HithertoError, InvalidInput, LeaseLost, StoreError
from hitherto.log import intake
from hitherto.log.intake import QUOTED
from hitherto.log.parts import Call
from hitherto.tools.catalogue import TOOLS, Scope, tool_named
from hitherto.tools.schemas import ToolDefinition, as_object, checked_type
from hitherto.values import checked_name

THREAD = "agent"
MAX_TOKENS = 1500
_FEWEST_TOKENS = 200


@dataclass(frozen=True)
class ToolResult:
    """What one call of a memory tool returned."""

    text: str
    is_error: bool = False
    images: tuple[str, ...] = ()
    """The URLs, http(s) or data, of an opened entry's images."""
    _quotes: tuple[int, ...] = field(default=(), repr=False)

    def message(self, call_id: str) -> dict[str, Any]:
        """This result as a message for `run.add`, in any protocol. It is never indexed or learned from."""
        images = [{"type": "image_url", "image_url": {"url": url}} for url in self.images]
        content = [{"type": "text", "text": self.text}, *images] if images else self.text
        # Erasing an entry also erases the results that quote it.
        marks = {"recall": False, "metadata": {"hitherto": {"quotes": list(self._quotes)}}}
        failed = {"is_error": True} if self.is_error else {}
        return {"role": "tool", "tool_call_id": call_id, "content": content, **marks, **failed}


class ToolSet:
    """A choice of the tools, and their definitions."""

    def __init__(self, only: Iterable[str] | None) -> None:
        names = TOOLS if only is None else [only] if isinstance(only, str) else only
        self._tools = {name: tool_named(name) for name in names}

    def __contains__(self, name: object) -> bool:
        return name in self._tools

    @property
    def definitions(self) -> list[ToolDefinition]:
        """The name, description and parameters of each tool on offer."""
        return [tool.definition() for tool in self._tools.values()]

    def to_openai(self) -> list[Any]:
        """The `tools` of a Chat Completions request."""
        return [definition.to_openai() for definition in self.definitions]

    def to_responses(self) -> list[Any]:
        """The `tools` of a Responses request."""
        return [definition.to_responses() for definition in self.definitions]

    def to_anthropic(self) -> list[Any]:
        """The `tools` of an Anthropic Messages request."""
        return [definition.to_anthropic() for definition in self.definitions]


class MemoryTools(ToolSet):
    """The memory tools for a model. They act with the agent's authority, even if `memory` has more."""

    def __init__(
        self, memory: Memory, *, only: Iterable[str] | None = None, thread: str = THREAD, max_tokens: int = MAX_TOKENS
    ) -> None:
        """`thread` gets the decisions and alerts of calls made outside a run. `max_tokens` bounds each result."""
        super().__init__(only)
        if not isinstance(max_tokens, int) or max_tokens < _FEWEST_TOKENS:
            raise InvalidInput(f"max_tokens must be a whole number from {_FEWEST_TOKENS} up, not {max_tokens!r:.40}")
        self._memory = checked_type(memory, Memory, "for an AsyncMemory, use AsyncMemoryTools").acting_as("agent")
        self._thread, self._max_tokens = checked_name(thread, "a thread's name"), max_tokens

    def call(self, name: str, arguments: object = None, *, run: Run | None = None) -> ToolResult:
        """Run one tool on a dict or JSON text. The model's mistakes come back as results; the store's faults raise."""
        if run is not None:
            check_space(self._memory.space_name, checked_type(run, Run, "for an AsyncRun, use AsyncMemoryTools"))
        scope = Scope(self._memory, run.thread if run else self._thread, run.id if run else None, self._max_tokens)
        try:
            if name not in self._tools:
                raise InvalidInput(f"there is no tool {name!r:.80}: they are {', '.join(self._tools)}")
            text = self._tools[name].read(as_object(arguments)).act(scope)
        except (StoreError, LeaseLost):
            raise
        except HithertoError as error:
            return ToolResult(f"Error: {error}", is_error=True)
        is_quotation = scope.quoted and self._tools[name].read_only
        text = scope.costs.clip(f"{QUOTED}\n{text}" if is_quotation else text, self._max_tokens)
        return ToolResult(text, images=tuple(scope.images), _quotes=tuple(dict.fromkeys(scope.quoted)))

    def answer(self, reply: object, run: Run | None) -> list[dict[str, Any]]:
        """Run a reply's calls to memory tools, and return their results for `run.add`. Other calls are left.

        `reply` is what `run.add` takes: a message of any protocol, or a list of Responses items.
        Outside a run, `run` is None.
        """
        drafts = intake.drafts(reply, now=self._memory.now(), authority="operator")
        calls = [part for draft in drafts for part in draft.parts if isinstance(part, Call) and part.name in self]
        return [self.call(call.name, call.arguments, run=run).message(call.id) for call in calls]


def call_in(history: History, name: str, arguments: object) -> ToolResult:
    """Run one tool for an adapter, in its thread or its run."""
    return MemoryTools(history.memory, only=name, thread=history.name).call(name, arguments, run=history.run)
