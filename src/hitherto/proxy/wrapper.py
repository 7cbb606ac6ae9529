"""`wrap`: the proxy's work, done in the caller's own process."""

from functools import partial
from typing import Any, TypeVar

from hitherto.api.aio import AsyncMemory, AsyncRun
from hitherto.api.history import History
from hitherto.api.memory import Memory
from hitherto.api.run import Run
from hitherto.api.view import checked_budget
from hitherto.errors import InvalidInput
from hitherto.proxy import DEFAULT_BUDGET

Sdk = TypeVar("Sdk")

_OWN_PROTOCOLS = ("Bedrock", "Vertex", "AWS")
"""The clients for these sign their requests, or send them in another form."""


def wrap(
    client: Sdk,
    memory: Memory | AsyncMemory,
    *,
    thread: str | Run | AsyncRun | None = None,
    budget: int = DEFAULT_BUDGET,
) -> Sdk:
    """A copy of an OpenAI or Anthropic client, sync or async, that remembers.

    Each call to Chat Completions, Responses or Messages logs what is new in its history, sends the model a prompt of
    at most `budget` tokens with what memory has for the turn, and logs the reply. Without a `thread`, the
    conversation is recognised from its history.
    """
    import httpx2

    from hitherto.proxy import clients, exchange

    place = History(memory, "default" if thread is None else thread)
    own_thread = None if thread is None else place.run or place.name
    begin = partial(exchange.begin, place.memory, budget=checked_budget(budget), thread=own_thread)
    sdk: Any = client
    # Neither SDK has a public name for its HTTP client.
    inner = getattr(sdk, "_client", None)
    inner = inner.inner if isinstance(inner, clients.Client | clients.AsyncClient) else inner
    name = type(client).__name__
    if not isinstance(inner, httpx2.Client | httpx2.AsyncClient) or not hasattr(sdk, "with_options"):
        raise InvalidInput(f"wrap takes a client of openai 3 or anthropic 2, such as OpenAI(), not a {name}")
    if any(platform in name for platform in _OWN_PROTOCOLS):
        raise InvalidInput(f"a {name} client cannot be wrapped: call a thread's `add` and `context` around it")
    relay = clients.Client(inner, begin) if isinstance(inner, httpx2.Client) else clients.AsyncClient(inner, begin)
    wrapped: Sdk = sdk.with_options(http_client=relay)
    return wrapped
