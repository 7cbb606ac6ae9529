"""Gives memory to a client that only talks to its model. The server's proxy and `wrap` share this."""

DEFAULT_BUDGET = 32_000
"""More than `context` takes by default, since a client that knows of no budget sends whatever its model can hold."""
