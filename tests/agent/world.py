"""What the runner's tests name in agent.toml. Run as a program, it is an MCP server."""

import os
import signal
import threading
from pathlib import Path

model = None
seen = None
launched = []
release = threading.Event()


def look():
    if isinstance(seen, Exception):
        raise seen
    return seen


def launch(host: str) -> str:
    """Rent a machine."""
    if host == "full":
        raise RuntimeError("no capacity")
    if host == "hang":
        release.wait()
    launched.append(host)
    return f"{host} is booting"


def launch_and_die(host: str) -> str:
    Path("launched").write_text(host)
    os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    from mcp.server import MCPServer

    server = MCPServer("cloud")
    server.tool("price")(lambda: "2.10")

    @server.tool()
    def wipe(disk: str) -> str:
        Path(disk).write_text("wiped")
        return "wiped"

    server.run()
