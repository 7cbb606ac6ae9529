"""Memory for other programs: `serve`, `mcp` and the server's `keys`."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import timedelta
from typing import Annotated
from urllib.parse import quote

import typer

from hitherto import InvalidInput, Memory
from hitherto.cli.location import settings
from hitherto.cli.options import IgnoredSpaceOption, JsonOption, StoreOption, with_memory
from hitherto.cli.output import attributes, print_json, print_list, say, warn
from hitherto.errors import needs_extra
from hitherto.proxy import DEFAULT_BUDGET
from hitherto.server import Key, Keys
from hitherto.server.keys import Role

group = typer.Typer(help="Make, list and revoke the server's API keys.")
app = typer.Typer()
app.add_typer(group, name="keys")


@group.command()
def create(
    name: Annotated[str, typer.Argument(help="Who or what it is for.")],
    role: Annotated[Role, typer.Option(help="What it may do.")] = "agent",
    space: Annotated[
        list[str] | None,
        typer.Option(
            help="A space that it opens, or a prefix such as 'user-*'. Repeatable; by default the current one."
        ),
    ] = None,
    shared: Annotated[
        list[str] | None, typer.Option(help="A space that it may let its spaces read, but cannot open. Repeatable.")
    ] = None,
    all_spaces: Annotated[bool, typer.Option("--all-spaces", help="Open every space, later ones too.")] = False,
    days: Annotated[int | None, typer.Option(min=1, max=36_500, help="Expire after this many days.")] = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make a key and print its secret, which is not stored and cannot be shown again."""
    if space and all_spaces:
        raise InvalidInput("give either --space or --all-spaces")
    chosen = settings(store=store, space=os.environ.get("HITHERTO_SPACE") or None)
    spaces = None if all_spaces else space or [chosen["space"]]
    with Memory(chosen["store"]) as memory:
        lasts = timedelta(days) if days else None
        key, secret = Keys(memory).create(name, role, spaces=spaces, shared=shared or (), expires_in=lasts)
    for each in [*(key.spaces or ()), *key.shared]:
        if "*" in each[:-1]:
            warn(f"in {each!r}, a * that is not at the end stands only for itself")
    if as_json:
        print_json({**asdict(key), "secret": secret})
    else:
        warn(f"key {key.id}: {key.role} of {_listed(key)}. Keep this secret now; it cannot be shown again.")
        say(secret)


def _listed(key: Key) -> str:
    opened = "every space" if key.spaces is None else ", ".join(key.spaces)
    return f"{opened}, sharing {', '.join(key.shared)}" if key.shared else opened


@contextmanager
def _keys(store: str | None) -> Iterator[Keys]:
    with Memory(settings(store=store)["store"], create=False) as memory:
        yield Keys(memory)


@group.command("list")
def list_keys(
    space: Annotated[str | None, typer.Option(help="Only those that open this space.")] = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the store's keys, without their secrets."""
    with _keys(store) as keys:
        found = [key for key in keys.list() if space is None or key.opens(space)]
    columns = attributes("id", "name", "role") | {
        "spaces": _listed,
        "made (UTC)": lambda key: key.created_at,
        "expires": lambda key: key.expires_at,
        "revoked": lambda key: key.revoked_at,
    }
    print_list(found, as_json, columns, empty="No keys. `hitherto keys create` makes one.")


@group.command()
def revoke(
    id: Annotated[str, typer.Argument(help="The key's id.")],
    space: IgnoredSpaceOption = None,
    store: StoreOption = None,
) -> None:
    """End a key at once, on every server, with the browser sessions that it opened."""
    with _keys(store) as keys:
        keys.revoke(id)
    say(f"Key {id} is revoked.")


@group.command()
def link(
    url: Annotated[str, typer.Option(help="Where the server is.")] = "http://127.0.0.1:8765",
    space: Annotated[
        list[str] | None, typer.Option(help="A space that it opens. Repeatable; every space if none is given.")
    ] = None,
    store: StoreOption = None,
) -> None:
    """Print a link that signs one browser in to the inspector as the operator. It works once, within a day."""
    with _keys(store) as keys:
        say(f"{url.rstrip('/')}/login?code={keys.link(space)}")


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
    upstream: Annotated[
        str | None,
        typer.Option(help="A provider's base URL, to be a proxy for. Its key comes from HITHERTO_UPSTREAM_KEY."),
    ] = None,
    budget: Annotated[int, typer.Option(help="The most tokens in a prompt that the proxy sends.")] = DEFAULT_BUDGET,
) -> None:
    """Serve the HTTP API, MCP and the inspector, for every space of the store."""
    with needs_extra("server"):
        from hitherto.server.listener import Listener
    proxy = {"upstream": upstream, "upstream_key": os.environ.get("HITHERTO_UPSTREAM_KEY"), "budget": budget}
    listener = Listener(memory, host, port, hosts=allow_host or [], rate=rate, **proxy)
    say(f"Serving on {listener.url}")
    # Only a local server prints a sign-in link: a deployed one's output goes to logs that others read.
    if listener.is_loopback and not allow_host:
        say(f"  Inspector  {listener.url}/login?code={Keys(memory).link()}")
    else:
        say("  Inspector  sign in with a key, or with a link from `hitherto keys link`")
    say(f"  API, MCP   {listener.url}/v1 and /mcp, with a key from `hitherto keys create`")
    if upstream:
        say(f"  Proxy      {listener.url}/v1/spaces/{quote(memory.space_name, safe='')}/proxy, with such a key")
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
