"""Memory for other programs: `serve` and `mcp`."""

import sys
from typing import Annotated

import typer

from hitherto import Memory
from hitherto.cli.options import with_memory
from hitherto.cli.output import say
from hitherto.errors import needs_extra

app = typer.Typer()


@app.command()
@with_memory(creates=True, model=True)
def serve(
    memory: Memory,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port, or 0 for any free one.")] = 8765,
    allow_host: Annotated[
        list[str] | None, typer.Option(help="A name that clients reach it by, other than localhost. Repeatable.")
    ] = None,
    rate: Annotated[int, typer.Option(min=0, help="Requests a second for each key, or 0 for no limit.")] = 100,
) -> None:
    """Serve the HTTP API, MCP and the inspector, for every space of the store."""
    from hitherto.server import Keys

    with needs_extra("server"):
        from hitherto.server.running import Listener
    listener = Listener(memory, host, port, hosts=allow_host or [], rate=rate)
    say(f"Serving on {listener.url}")
    # A deployed server's output goes to logs that others read, so it holds no credential.
    if listener.is_loopback and not allow_host:
        say(f"  Inspector  {listener.url}/login?code={Keys(memory).link()}")
    else:
        say("  Inspector  sign in with a key, or with a link from `hitherto keys link`")
    say(f"  API, MCP   {listener.url}/v1 and /mcp, with a key from `hitherto keys create`")
    sys.stdout.flush()
    listener.serve()


@app.command()
@with_memory(creates=True)
def mcp(memory: Memory) -> None:
    """Offer one space's memory tools to an MCP client, over standard input and output."""
    import asyncio

    with needs_extra("mcp"):
        from hitherto.server.mcp import serve_stdio
    asyncio.run(serve_stdio(memory))
