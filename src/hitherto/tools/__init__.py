"""The memory tools that a model can call: their schemas for each protocol, and a dispatcher."""

from hitherto.tools.dispatch import MemoryTools, ToolResult
from hitherto.tools.reasons import record_reason, with_reason
from hitherto.tools.schemas import ToolDefinition

__all__ = ["MemoryTools", "ToolDefinition", "ToolResult", "record_reason", "with_reason"]
