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
from hitherto.agent.executor import Failed, Outside, filled
from hitherto.credentials import mask
from hitherto.errors import LeaseLost, StoreError
from hitherto.log import Entry
from hitherto.tools.reasons import Reason, split_reason

_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool}


@dataclass
class _Server(ai.WrapperToolset[Any]):
    """Says which server it was that could not be reached."""

    key: str

    async def __aenter__(self) -> Self:
        try:
            return await super().__aenter__()
        except Exception as error:  # Each transport has errors of its own.
            raise Failed(f"{self.key}: the MCP server did not answer: {mask(str(error) or repr(error))}") from error


class Equipment(AbstractCapability[Any]):
    def __init__(self, config: Config, outside: Outside, waiting: Callable[[], list[Entry]]) -> None:
        """`waiting` lists the thread's requests for approval."""
        super().__init__()
        self._outside, self._waiting = outside, waiting
        self.changes_world: set[str] = set()
        """Filled in as tools are listed, since only an MCP server knows the names of its own."""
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
                    raise self._outside.mistake(f"tools.{name}", message)
            return [replace(each, include_return_schema=False) for each in offered]

        if tool.mcp:
            return self._server(name, tool.mcp, tool).prepared(classify)
        return ai.FunctionToolset([self._function(name, tool) if tool.python else self._command(name, tool)]).prepared(
            classify
        )

    def _chosen(self, name: str, key: str, choice: bool | list[str], offered: set[str]) -> set[str]:
        if isinstance(choice, bool):
            return offered if choice else set()
        # A misspelt name would otherwise let its tool run without approval.
        if unknown := sorted(set(choice) - offered):
            message = f"the server has no tool {unknown[0]!r}: it has {', '.join(sorted(offered))}"
            raise self._outside.mistake(f"tools.{name}.{key}", message)
        return set(choice)

    def _function(self, name: str, tool: Tool) -> ai.Tool[Any]:
        function = self._outside.function(str(tool.python), f"tools.{name}.python")
        try:
            return ai.Tool(function, name=name, description=tool.description)
        except (ai.UserError, TypeError, NameError, RuntimeError) as error:
            raise self._outside.mistake(f"tools.{name}.python", error) from error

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
            except (ValidationError, Failed) as error:
                raise ai.ModelRetry(str(error)) from error

        def words(given: dict[str, Any]) -> list[str]:
            return filled(tool.command or [], arguments.model_validate(given).model_dump(by_alias=True))

        def run(**given: Any) -> str:
            return self._outside.run(words(given), min(tool.timeout, self._outside.seconds_left)) or "Done."

        schema = arguments.model_json_schema()
        for described in (schema, *schema["properties"].values()):
            del described["title"]
        return ai.Tool.from_schema(run, name, tool.description, schema, args_validator=validate)

    def _server(self, name: str, where: str | list[str], tool: Tool) -> ai.AbstractToolset[Any]:
        from fastmcp.client.transports import StdioTransport
        from pydantic_ai.mcp import MCPToolset

        try:
            headers = {key: Template(value).substitute(os.environ) for key, value in tool.headers.items()}
        except KeyError as error:
            raise self._outside.mistake(f"tools.{name}.headers", f"the variable {error.args[0]} is not set") from error
        except ValueError as error:
            raise self._outside.mistake(f"tools.{name}.headers", "write $NAME for a variable, and $$ for $") from error
        folder = str(self._outside.file.parent)
        client = (
            where
            if isinstance(where, str)
            else StdioTransport(where[0], where[1:], env=dict(os.environ), cwd=folder, keep_alive=False)
        )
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
        for asked in self._waiting():
            # Two requests for one act would have it done twice.
            if "call_id" in asked.data and (asked.data["tool"], split_reason(asked.data["arguments"])[1]) == (
                call.tool_name,
                own,
            ):
                raise ai.ToolFailed(f"This call already waits for the operator, as request {asked.id}.")
        raise ai.ApprovalRequired

    async def on_tool_execute_error(
        self, ctx: RunContext[Any], *, call: ai.ToolCallPart, tool_def: ai.ToolDefinition, args: Any, error: Exception
    ) -> Any:
        """A tool's exception is the model's to deal with. The store's is not."""
        if isinstance(error, StoreError | LeaseLost):
            raise error
        raise ai.ToolFailed(str(error) if isinstance(error, Failed) else f"{type(error).__name__}: {error}") from error
