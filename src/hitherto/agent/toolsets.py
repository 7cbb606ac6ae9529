"""The tools of agent.toml as a Pydantic AI capability, with their approvals."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from string import Template
from typing import Any, Literal, Self

import pydantic_ai as ai
from pydantic import ConfigDict, Field, ValidationError, create_model
from pydantic_ai import RunContext
from pydantic_ai.capabilities import AbstractCapability

from hitherto.agent.config import Config, Tool
from hitherto.agent.executor import CallFailed, Executor, fill_command
from hitherto.credentials import mask
from hitherto.errors import LeaseLost, StoreError
from hitherto.log import Entry
from hitherto.tools.reasons import Reason, split_reason

_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool}


@dataclass
class _Server(ai.WrapperToolset[Any]):
    """An MCP server whose connection errors name its key in agent.toml."""

    key: str

    async def __aenter__(self) -> Self:
        try:
            return await super().__aenter__()
        except Exception as error:  # Each transport has errors of its own.
            raise CallFailed(f"{self.key}: the MCP server did not answer: {mask(str(error) or repr(error))}") from error


class ConfiguredTools(AbstractCapability[Any]):
    def __init__(self, config: Config, executor: Executor, waiting: Callable[[], list[Entry]]) -> None:
        """`waiting` lists the thread's requests for approval."""
        super().__init__()
        self._executor, self._waiting = executor, waiting
        self.changes_world: set[str] = set()
        """The tools that are not read-only. Filled in as they are listed, since an MCP server names its own."""
        self.needs_approval: set[str] = set()
        self.toolsets = [self._toolset(name, tool) for name, tool in config.tools.items()]

    def _toolset(self, name: str, tool: Tool) -> ai.AbstractToolset[Any]:
        def classify(ctx: RunContext[Any], offered: list[ai.ToolDefinition]) -> list[ai.ToolDefinition]:
            names = {each.name for each in offered}
            read_only, gated = (self._chosen(name, key, getattr(tool, key), names) for key in ("read_only", "approval"))
            self.changes_world |= names - read_only
            self.needs_approval |= gated
            for each in offered:
                taken = each.parameters_json_schema.get("properties", {}).keys() & Reason.model_fields.keys()
                if taken and each.name not in read_only:
                    message = f"{each.name} cannot have an argument {min(taken)!r}, which its recorded reason uses"
                    raise self._executor.config_error(f"tools.{name}", message)
            return [replace(each, include_return_schema=False) for each in offered]

        if tool.mcp:
            return self._server(name, tool.mcp, tool).prepared(classify)
        made = self._function(name, tool) if tool.python else self._command(name, tool)
        return ai.FunctionToolset([made]).prepared(classify)

    def _chosen(self, name: str, key: str, choice: bool | list[str], offered: set[str]) -> set[str]:
        if isinstance(choice, bool):
            return offered if choice else set()
        # A misspelt name would otherwise let its tool run without approval.
        if unknown := sorted(set(choice) - offered):
            message = f"the server has no tool {unknown[0]!r}: it has {', '.join(sorted(offered))}"
            raise self._executor.config_error(f"tools.{name}.{key}", message)
        return set(choice)

    def _function(self, name: str, tool: Tool) -> ai.Tool[Any]:
        function = self._executor.function(str(tool.python), f"tools.{name}.python")
        try:
            return ai.Tool(function, name=name, description=tool.description)
        except (ai.UserError, TypeError, NameError, RuntimeError) as error:
            raise self._executor.config_error(f"tools.{name}.python", error) from error

    def _command(self, name: str, tool: Tool) -> ai.Tool[Any]:
        fields: dict[str, Any] = {
            f"argument_{number}": (
                Literal[tuple(each.enum)] if each.enum else _TYPES[each.type],
                Field(... if each.default is None else each.default, alias=key, description=each.description or None),
            )
            for number, (key, each) in enumerate(tool.arguments.items())
        }
        arguments = create_model(name, __config__=ConfigDict(extra="forbid", coerce_numbers_to_str=True), **fields)

        def validate(ctx: RunContext[Any], /, **given: Any) -> None:
            try:
                words(given)
            except (ValidationError, CallFailed) as error:
                raise ai.ModelRetry(str(error)) from error

        def words(given: dict[str, Any]) -> list[str]:
            return fill_command(tool.command or [], arguments.model_validate(given).model_dump(by_alias=True))

        def run(**given: Any) -> str:
            return self._executor.run(words(given), min(tool.timeout, self._executor.seconds_left)) or "Done."

        schema = arguments.model_json_schema()
        for described in (schema, *schema["properties"].values()):
            del described["title"]
        return ai.Tool.from_schema(run, name, tool.description, schema, args_validator=validate)

    def _server(self, name: str, where: str | list[str], tool: Tool) -> ai.AbstractToolset[Any]:
        from fastmcp.client.transports import StdioTransport
        from pydantic_ai.mcp import MCPToolset

        setting = f"tools.{name}.headers"
        try:
            headers = {key: Template(value).substitute(os.environ) for key, value in tool.headers.items()}
        except KeyError as error:
            raise self._executor.config_error(setting, f"the variable {error.args[0]} is not set") from error
        except ValueError as error:
            raise self._executor.config_error(setting, "write $NAME for a variable, and $$ for $") from error
        client: str | StdioTransport
        if isinstance(where, str):
            client = where
        else:
            folder = str(self._executor.file.parent)
            client = StdioTransport(where[0], where[1:], env=dict(os.environ), cwd=folder, keep_alive=False)
        server = MCPToolset[Any](
            client,
            id=name,
            headers=headers or None,
            tool_error_behavior="failed",
            init_timeout=tool.timeout,
            read_timeout=tool.timeout,
        )
        return _Server(server, f"tools.{name}")

    async def after_tool_validate(
        self, ctx: RunContext[Any], *, call: ai.ToolCallPart, tool_def: ai.ToolDefinition, args: Any
    ) -> Any:
        if call.tool_name not in self.needs_approval or ctx.tool_call_approved:
            return args
        own = split_reason(call.args)[1]
        # A second request for the same call would have it made twice.
        for asked in self._waiting():
            if asked.data.get("tool") == call.tool_name and split_reason(asked.data["arguments"])[1] == own:
                raise ai.ToolFailed(f"This call already waits for the operator, as request {asked.id}.")
        raise ai.ApprovalRequired

    async def on_tool_execute_error(
        self, ctx: RunContext[Any], *, call: ai.ToolCallPart, tool_def: ai.ToolDefinition, args: Any, error: Exception
    ) -> Any:
        """Show a tool's exception to the model. An error of the store ends the run instead."""
        if isinstance(error, StoreError | LeaseLost):
            raise error
        raise ai.ToolFailed(
            str(error) if isinstance(error, CallFailed) else f"{type(error).__name__}: {error}"
        ) from error
