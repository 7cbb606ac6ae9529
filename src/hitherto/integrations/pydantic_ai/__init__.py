"""Pydantic AI."""

from hitherto.errors import needs_extra

with needs_extra("llm"):
    from hitherto.integrations.pydantic_ai.capability import HithertoCapability

__all__ = ["HithertoCapability"]
