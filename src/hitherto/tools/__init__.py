"""The memory tools that a model can call: their schemas for each protocol, and a dispatcher."""

from hitherto.tools.aio import AsyncMemoryTools, async_record_reason
from hitherto.tools.dispatch import MemoryTools, ToolResult
from hitherto.tools.reasons import record_reason, with_reason
from hitherto.tools.schemas import ToolDefinition

__all__ = [
    "AsyncMemoryTools",
    "MemoryTools",
    "ToolDefinition",
    "ToolResult",
    "async_record_reason",
    "record_reason",
    "with_reason",
]
