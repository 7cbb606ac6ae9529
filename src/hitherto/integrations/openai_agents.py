"""A `Session` for the OpenAI Agents SDK."""

import asyncio
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from hitherto.api.history import AnyMemory, History, NameOrRun
from hitherto.api.view import checked_budget
from hitherto.errors import InvalidInput, needs_extra
from hitherto.log import Entry
from hitherto.log.digests import digest_of
from hitherto.tools.dispatch import ToolSet, call_in
from hitherto.values import plain

with needs_extra("openai-agents"):
    from agents import Agent, FunctionTool, Handoff, RunConfig, RunContextWrapper, SessionSettings, TResponseInputItem
    from agents.agent_output import AgentOutputSchema, AgentOutputSchemaBase
    from agents.memory.session import await_session_mutation
    from agents.run_config import CallModelData, ModelInputData
    from agents.tool import ToolOutputImage, ToolOutputText
    from agents.tool_context import ToolContext

__all__ = ["HithertoSession"]

_OUR_BLOCK = re.compile(r"<mem:([a-z-]+)(?: [^<>\n]*)?>\n(?:(?!<mem:).)*?\n</mem:\1>\n*", re.DOTALL)


@dataclass
class _Progress:
    """What the session has seen of the SDK's current run. Items are known by their digests."""

    unsaved_input: list[Any] = field(default_factory=list)
    saved_early: list[str] = field(default_factory=list)
    first_input: list[str] = field(default_factory=list)
    prompted_through: int = 0
    on_their_own: set[str] = field(default_factory=set)

    def is_the_thread(self, agent: str, given: list[str], last: Entry | None) -> bool:
        """Whether a model call carries the conversation on.

        An agent that runs as a tool inherits the run's config, and a handoff's filter can rewrite the input.
        From then on, each must get the input that it was meant to.
        """
        is_next = last is not None and last.id > self.prompted_through and given[-1:] == [last.digest]
        if not last or not is_next or agent in self.on_their_own or given[: len(self.first_input)] != self.first_input:
            self.on_their_own.add(agent)
            return False
        self.first_input, self.prompted_through = self.first_input or given, last.id
        return True


class HithertoSession:
    """Keeps an agent's conversation in a thread, or a run that you hold, and returns it within `budget` tokens."""

    session_settings: SessionSettings | None = None

    def __init__(self, memory: AnyMemory, thread: NameOrRun, *, budget: int = 8000) -> None:
        self._history, self._budget = History(memory, thread), checked_budget(budget)
        self.session_id = self._history.name
        self._run = _Progress()
        self._marks: dict[str, dict[str, Any]] = {}

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        """The history within the budget, after core and the summary. With a `limit`, the last items as added."""
        if limit is None:
            return await asyncio.to_thread(self._history.to_responses, self._budget)
        found: list[Any] = [e.message for e in await asyncio.to_thread(self._history.latest, max(limit, 0))]
        return found

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        await await_session_mutation(asyncio.to_thread(self._add, plain(items, "items")))

    async def pop_item(self) -> TResponseInputItem | None:
        """Withdraw the last item from prompts, recall and what was derived from it. The log keeps it."""
        popped = await await_session_mutation(asyncio.to_thread(self._history.pop))
        item: Any = popped and popped.message
        return item  # type: ignore[no-any-return]

    async def clear_session(self) -> None:
        """Rewind the thread to its start. Core, standing instructions and other threads stay."""
        await await_session_mutation(asyncio.to_thread(self._history.clear))

    def run_config(self, **settings: Any) -> RunConfig:
        """A `RunConfig` under which hitherto builds the input of every model call, with recall.

        The SDK reads a session once, before it shows it the new message, so a session cannot do that alone.
        """
        ours: dict[str, Any] = {"session_input_callback": self._start, "call_model_input_filter": self._prepare}
        if taken := sorted(ours.keys() & settings.keys()):
            raise InvalidInput(f"the session sets {' and '.join(taken)} itself")
        return RunConfig(**settings, **ours)

    def tools(self, only: Iterable[str] | None = None) -> list[FunctionTool]:
        """The memory tools for the agent: all of them, or those named."""
        return [
            FunctionTool(tool.name, tool.description, tool.parameters, self._call_tool, strict_json_schema=False)
            for tool in ToolSet(only).definitions
        ]

    async def _call_tool(self, call: ToolContext[Any], arguments: str) -> object:
        result = await asyncio.to_thread(call_in, self._history, call.tool_name, arguments)
        self._marks[call.tool_call_id] = {key: result.message("")[key] for key in ("recall", "metadata")}
        images = [ToolOutputImage(image_url=url) for url in result.images]
        return [ToolOutputText(text=result.text), *images] if images else result.text

    def _marked(self, item: Any) -> Any:
        is_output = isinstance(item, dict) and item.get("type") == "function_call_output"
        return item | self._marks.pop(item.get("call_id"), {}) if is_output else item

    def _start(self, history: list[TResponseInputItem], new: list[TResponseInputItem]) -> list[TResponseInputItem]:
        self._run = _Progress(unsaved_input=plain(new, "the input"))
        return history + new

    def _add(self, items: list[Any]) -> None:
        early = self._run.saved_early
        if early and _digests(items[: len(early)]) == early:
            items = items[len(early) :]
        # A lone item is what someone typed. A list may hold what `get_items` returned.
        said = _without_memory(items) if len(items) > 1 else items
        self._history.conversation.add([self._marked(item) for item in said])
        self._run.unsaved_input, self._run.saved_early = [], []

    async def _prepare(self, call: CallModelData[Any]) -> ModelInputData:
        if not await asyncio.to_thread(self._is_the_thread, call):
            return call.model_data
        tools = await _definitions(call.agent, call.context)
        return await asyncio.to_thread(self._model_input, call.model_data.instructions or "", tools)

    def _is_the_thread(self, call: CallModelData[Any]) -> bool:
        if new := self._run.unsaved_input:  # A streamed run saves its input only after this.
            self._add(new)
            self._run.saved_early = _digests(new)
        last = self._history.latest(1, ["message"])
        said = [item for item in call.model_data.input if item.get("role") not in ("system", "developer")]
        return self._run.is_the_thread(call.agent.name, _digests(said), last[0] if last else None)

    def _model_input(self, instructions: str, tools: list[object]) -> ModelInputData:
        developer = [entry.text for entry in self._history.latest(1, ["instructions"])]
        instructions = "\n\n".join(dict.fromkeys(filter(None, [instructions, *developer])))
        items = self._history.conversation.context(self._budget, instructions=instructions, tools=tools).to_responses()
        system = items.pop(0)["content"] if items[0].get("role") == "system" else None
        return ModelInputData(input=items, instructions=system)


def _digests(items: Sequence[object]) -> list[str]:
    return [digest_of(item) for item in plain(items, "the input")]


def _without_memory(items: Sequence[Any]) -> Iterator[Any]:
    for item in items:
        content = item.get("content") if isinstance(item, dict) and item.get("role") in ("system", "user") else None
        if not isinstance(content, str) or not _OUR_BLOCK.search(content):
            yield item
        elif said := _OUR_BLOCK.sub("", content).strip():
            yield item | {"content": said}


async def _definitions(agent: Agent[Any], context: object) -> list[object]:
    """What the agent's tools, handoffs and output type add to a request."""
    found: list[object] = []
    for tool in [*await agent.get_all_tools(RunContextWrapper(context)), *agent.handoffs]:
        match tool:
            case FunctionTool():
                found.append(
                    {"name": tool.name, "description": tool.description, "parameters": tool.params_json_schema}
                )
            case Handoff():
                schema = tool.input_json_schema
                found.append({"name": tool.tool_name, "description": tool.tool_description, "parameters": schema})
            case Agent():
                description = Handoff.default_tool_description(tool)
                found.append({"name": Handoff.default_tool_name(tool), "description": description})
            case _:
                found.append({"type": tool.name})
    if output := agent.output_type:
        wanted = output if isinstance(output, AgentOutputSchemaBase) else AgentOutputSchema(output)
        found += [] if wanted.is_plain_text() else [wanted.json_schema()]
    return found
