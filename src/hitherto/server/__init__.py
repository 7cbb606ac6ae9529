"""HTTP, MCP and the inspector: thin layers over the public API."""

from typing import TYPE_CHECKING, Any

from hitherto.errors import needs_extra
from hitherto.server.keys import Key, Keys

if TYPE_CHECKING:
    from hitherto.server.app import create_app

__all__ = ["Key", "Keys", "create_app"]


def __getattr__(name: str) -> Any:
    # Imported on demand, so that `hitherto keys` and `hitherto mcp` work without FastAPI.
    if name != "create_app":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with needs_extra("server"):
        from hitherto.server.app import create_app
    return create_app
