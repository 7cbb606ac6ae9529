"""LangChain and LangGraph."""

from hitherto.errors import needs_extra

with needs_extra("langchain"):
    from hitherto.integrations.langchain.middleware import HithertoMiddleware, memory_tools

__all__ = ["HithertoMiddleware", "memory_tools"]
