"""Agent middleware for LangChain and LangGraph."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, TypeAlias

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse, ToolCallRequest
from langchain.agents.structured_output import ToolStrategy
from langchain_core.messages import SystemMessage, ToolMessage
from langchain_core.runnables import ensure_config
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.runtime import Runtime, get_runtime
from langgraph.types import Command

from hitherto.api.history import AnyMemory, History, NameOrRun
from hitherto.api.view import checked_budget
from hitherto.errors import InvalidInput, ThreadBusy
from hitherto.integrations.langchain.messages import Message, render
from hitherto.log.langchain import MARKS, usage_of
from hitherto.tools import ToolDefinition
from hitherto.tools.dispatch import ToolSet, call_in

WhichMemory: TypeAlias = AnyMemory | Callable[[Runtime[Any]], AnyMemory]
WhichThread: TypeAlias = NameOrRun | Callable[[Runtime[Any]], NameOrRun] | None
ToolReply: TypeAlias = ToolMessage | Command[Any]


def _history(memory: WhichMemory, thread: WhichThread) -> History:
    """The thread of the graph's current invocation."""
    if thread is None:
        # No default: it would put every user's conversation in one thread.
        if (thread_id := ensure_config().get("configurable", {}).get("thread_id")) is None:
            raise InvalidInput('name a thread, or invoke the graph with {"configurable": {"thread_id": ...}}')
        thread = str(thread_id)
    return History(
        memory(get_runtime()) if callable(memory) else memory, thread(get_runtime()) if callable(thread) else thread
    )


def memory_tools(
    memory: WhichMemory, thread: WhichThread = None, *, only: Iterable[str] | None = None
) -> list[BaseTool]:
    """The memory tools, for a graph of your own: all of them, or those named."""

    def caller(tool: str) -> Callable[..., tuple[object, object]]:
        def call(**arguments: object) -> tuple[object, object]:
            result = call_in(_history(memory, thread), tool, arguments)
            if result.is_error:
                raise ToolException(result.text)
            message = result.message("")
            return message["content"], {MARKS: message["metadata"]}

        return call

    return [
        StructuredTool(
            name=tool.name,
            description=tool.description,
            args_schema=tool.parameters,
            func=caller(tool.name),
            response_format="content_and_artifact",
            handle_tool_error=True,
        )
        for tool in ToolSet(only).definitions
    ]


_tools = memory_tools  # The middleware has an argument of the same name.


def _definitions(request: ModelRequest[Any]) -> list[object]:
    """What a request carries besides its messages, to be counted against the budget."""
    tools: list[object] = [tool if isinstance(tool, dict) else convert_to_openai_tool(tool) for tool in request.tools]
    if (wanted := request.response_format) is None:
        return tools
    specs = (wanted if isinstance(wanted, ToolStrategy) else ToolStrategy(wanted.schema)).schema_specs
    return tools + [ToolDefinition(spec.name, spec.description, spec.json_schema).to_openai() for spec in specs]


class HithertoMiddleware(AgentMiddleware[AgentState[Any], Any]):
    """Logs the agent's messages, and builds every model call from memory within `budget` tokens.

    `thread` is a name or a run that you hold, and by default the invocation's `thread_id`. It and `memory` can
    be functions of the runtime. `memory_tools` names those to offer, if not all of them.
    """

    def __init__(
        self,
        memory: WhichMemory,
        thread: WhichThread = None,
        *,
        budget: int = 8000,
        memory_tools: Iterable[str] | None = None,
    ) -> None:
        self._memory, self._thread, self._budget = memory, thread, checked_budget(budget)
        self.tools = _tools(memory, thread, only=memory_tools)

    def _log(self, state: AgentState[Any]) -> History:
        history = _history(self._memory, self._thread)
        messages = [Message(each) for each in state["messages"] if not isinstance(each, SystemMessage)]
        usage = usage_of(messages[-1].original) if messages else None
        try:
            history.follow(messages, usage)
        except ThreadBusy:
            # A parallel call to a memory tool holds the thread for a moment, having logged these messages first.
            history.follow(messages, usage)
        return history

    def _prepare(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        history = self._log(request.state)
        system = [m.text for m in (request.system_message, *request.messages) if isinstance(m, SystemMessage)]
        # What earlier middleware added for this call alone is shown, and never remembered.
        in_state = {message.id for message in request.state["messages"]}
        added = [m.text for m in request.messages if m.id not in in_state and m.type == "human"]
        context = history.conversation.context(
            self._budget,
            instructions="\n\n".join(dict.fromkeys(system)),
            tools=_definitions(request),
            live="\n\n".join(added),
        )
        messages = render(context, request.messages)
        head = messages[0] if isinstance(messages[0], SystemMessage) else None
        return request.override(system_message=head, messages=messages[1:] if head else messages)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return handler(self._prepare(request))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        return await handler(await asyncio.to_thread(self._prepare, request))

    # A reply is logged once other middleware has edited it, and before its tools can change the world.
    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], ToolReply]) -> ToolReply:
        self._log(request.state)
        return handler(request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[ToolReply]]
    ) -> ToolReply:
        await asyncio.to_thread(self._log, request.state)
        return await handler(request)

    def after_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        self._log(state)

    async def aafter_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        await asyncio.to_thread(self._log, state)
