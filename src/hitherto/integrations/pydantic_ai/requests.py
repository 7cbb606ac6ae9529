"""What memory must carry over from a Pydantic AI request, whose history and instructions it replaces."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

from pydantic_ai import ModelRetry
from pydantic_ai import ToolDefinition as Tool
from pydantic_ai import messages as ai
from pydantic_ai.models import ModelRequestContext, ModelRequestParameters

from hitherto.api.context import Context
from hitherto.api.history import contents
from hitherto.errors import InvalidInput
from hitherto.integrations.pydantic_ai.messages import to_messages
from hitherto.tools import ToolDefinition, reasons


def with_context(request: ModelRequestContext, context: Context) -> ModelRequestContext:
    """The request, with the context in place of its history and instructions."""
    parameters = request.model_request_parameters
    # Only Pydantic AI's own history says that a deferred tool was found, so such a tool goes as an ordinary one.
    tools = [
        replace(tool, defer_loading=False) if tool.name in parameters.revealed_tool_names else tool
        for tool in parameters.function_tools
    ]
    system = [ai.InstructionPart(text)] if (text := contents(context)[0]) else []
    parameters = replace(parameters, instruction_parts=system, function_tools=tools)
    return replace(request, messages=to_messages(context, request.messages), model_request_parameters=parameters)


def definitions_of(parameters: ModelRequestParameters) -> list[object]:
    """What a request carries besides its messages, to be counted against the budget."""
    listed: list[object] = [
        ToolDefinition(tool.name, tool.description or "", tool.parameters_json_schema).to_openai()
        for tool in (*parameters.function_tools, *parameters.output_tools)
        if not tool.defer_loading or tool.name in parameters.revealed_tool_names
    ]
    return listed + ([asdict(parameters.output_object)] if parameters.output_object else [])


def instructions_and_notes(request: ModelRequestContext) -> tuple[list[str], list[str]]:
    """What the application tells the model now: with the operator's authority, and with less."""
    told: dict[object, tuple[str, bool]] = {}
    for number, (key, text, is_operators) in enumerate(_statements(request)):
        told[key or number] = text, is_operators  # A later statement replaces the one of the same name.
    return (
        [text for text, is_operators in told.values() if text and is_operators],
        [text for text, is_operators in told.values() if text and not is_operators],
    )


def _statements(request: ModelRequestContext) -> Iterator[tuple[str | None, str, bool]]:
    parts = [
        part
        for message in request.messages
        for part in message.parts
        if getattr(part, "scope", None) != "request" or message is request.messages[-1]
    ]
    yield from ((part.context_id, part.content, True) for part in parts if isinstance(part, ai.SystemPromptPart))
    given = request.model_request_parameters.instruction_parts or ()
    changed = {str(part.id) for part in parts if isinstance(part, ai.InstructionDeltaPart)}
    yield from ((str(part.id) if str(part.id) in changed else None, part.content, True) for part in given)
    for part in parts:
        if isinstance(part, ai.InstructionDeltaPart):
            yield str(part.id), part.content or "", part.authority == "operator"
        elif isinstance(part, ai.CapabilityPart):
            is_instruction = isinstance(part, ai.InstructionCapabilityPart) and part.source.authority == "operator"
            yield None, text_of(part.model_content()), is_instruction


def text_of(content: str | ai.TextContent | Sequence[ai.UserContent]) -> str:
    items = [content] if isinstance(content, str | ai.TextContent) else content
    texts = (item.content if isinstance(item, ai.TextContent) else item for item in items)
    return "\n\n".join(text for text in texts if isinstance(text, str))


def for_one_request(sent: Sequence[ai.ModelMessage], history: Sequence[ai.ModelMessage]) -> list[ai.UserPromptPart]:
    """What a hook added to this request alone, such as a reminder. A prompt that it only rewrote is not."""
    going, kept = (
        [part for message in messages for part in message.parts if isinstance(part, ai.UserPromptPart)]
        for messages in (sent, history)
    )
    known = {part.timestamp for part in kept}
    return [part for part in going if part.timestamp not in known] if len(going) > len(kept) else []


def asking_why(tool: Tool) -> Tool:
    # In order, so that a crash leaves at most one of them half done.
    return replace(tool, parameters_json_schema=reasons.with_reason(tool.parameters_json_schema), sequential=True)


def without_reason(arguments: object) -> tuple[reasons.Reason, dict[str, Any]]:
    try:
        return reasons.split_reason(arguments)
    except InvalidInput as error:
        raise ModelRetry(str(error)) from error
