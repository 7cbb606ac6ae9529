"""LangChain and LangGraph."""

from hitherto.errors import needs_extra

with needs_extra("langchain"):
    from hitherto.integrations.langchain.middleware import HithertoMiddleware, memory_tools
    from hitherto.integrations.langchain.store import HithertoStore

__all__ = ["HithertoMiddleware", "HithertoStore", "memory_tools"]
