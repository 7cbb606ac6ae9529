"""The Pydantic AI capability that takes the place of memory in `hitherto run --dry-run`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import pydantic_ai as ai
from pydantic_ai import RunContext
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.models import ModelRequestContext

from hitherto.agent.config import Config
from hitherto.agent.toolsets import ConfiguredTools
from hitherto.api.memory import Memory
from hitherto.context import markup
from hitherto.integrations.pydantic_ai import requests
from hitherto.integrations.pydantic_ai.messages import to_messages
from hitherto.tools import MemoryTools
from hitherto.tools.catalogue import TOOLS


@dataclass
class DryRun(AbstractCapability[Any]):
    """Puts a preview of the thread before the run's own messages, and skips whatever would change something."""

    config: Config
    memory: Memory
    configured: ConfiguredTools
    observation: str
    admit: Callable[[ModelRequestContext, int], ModelRequestContext]

    def get_toolset(self) -> ai.FunctionToolset[Any]:
        tools = MemoryTools(self.memory, only=self.config.memory_tools)

        def tool(name: str, description: str, schema: dict[str, Any]) -> ai.Tool[Any]:
            return ai.Tool.from_schema(lambda **given: tools.call(name, given).text, name, description, schema)

        return ai.FunctionToolset([tool(each.name, each.description, each.parameters) for each in tools.definitions])

    async def prepare_tools(self, ctx: RunContext[Any], tool_defs: list[ai.ToolDefinition]) -> list[ai.ToolDefinition]:
        return [requests.asking_why(each) if each.name in self.configured.changes_world else each for each in tool_defs]

    async def before_tool_validate(
        self, ctx: RunContext[Any], *, call: ai.ToolCallPart, tool_def: ai.ToolDefinition, args: Any
    ) -> Any:
        return requests.without_reason(args)[1] if call.tool_name in self.configured.changes_world else args

    async def wrap_tool_execute(
        self, ctx: RunContext[Any], *, call: ai.ToolCallPart, tool_def: ai.ToolDefinition, args: Any, handler: Any
    ) -> Any:
        writes_memory = call.tool_name in TOOLS and not TOOLS[call.tool_name].read_only
        if writes_memory or call.tool_name in self.configured.changes_world:
            return "This is a dry run, so the call was not made. Go on as if it had succeeded."
        return await handler(args)

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        config, view = self.config, self.memory._view
        seen = view.costs.clip(self.observation, config.budget // 4)
        seen = markup.tagged("observation", seen, at=view.space.now())
        context = self.memory.thread(config.thread).context(
            config.budget - view.costs.text(seen),
            instructions=config.instructions,
            tools=requests.definitions_of(request_context.model_request_parameters),
            preview=True,
        )
        own = [message for message in request_context.messages if message.parts]
        messages = [*to_messages(context), ai.ModelRequest([ai.UserPromptPart(seen)]), *own]
        request = replace(requests.with_context(request_context, context), messages=messages)
        return self.admit(request, context.tokens + view.costs.text(seen))
