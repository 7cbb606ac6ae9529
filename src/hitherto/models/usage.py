"""Records the tokens and cost of every model call, by purpose."""

from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import func

from hitherto.errors import InvalidInput
from hitherto.models.tables import usage as table
from hitherto.store import Tx
from hitherto.values import plain

AGENT = "agent"
"""The purpose of the caller's own model calls, which hitherto records but does not make."""


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0
    """All of the prompt, cached or not."""
    cached_tokens: int = 0
    output_tokens: int = 0
    model: str | None = None
    cost: float | None = None


def read_usage(reported: object) -> Usage:
    """Usage as the Chat Completions, Responses or Anthropic API reports it."""
    if isinstance(reported, Usage):
        return reported
    data = plain(reported, "usage")
    if not isinstance(data, dict) or not {"prompt_tokens", "input_tokens", "output_tokens"} & data.keys():
        raise InvalidInput("usage must be a provider's usage object, with prompt_tokens or input_tokens")

    def total(source: Any, *keys: str) -> int:
        counts = [source.get(key) or 0 for key in keys] if isinstance(source, dict) else []
        if not all(isinstance(count, int) and 0 <= count < 2**40 for count in counts):
            raise InvalidInput("usage must count tokens in whole numbers")
        return sum(counts)

    details = data.get("prompt_tokens_details") or data.get("input_tokens_details") or data
    # Anthropic alone leaves cached tokens out of the total. LiteLLM reports its fields beside a total that has them.
    anthropic_cache = total(data, "cache_read_input_tokens", "cache_creation_input_tokens")
    is_total = "prompt_tokens" in data or "input_tokens_details" in data
    return Usage(
        input_tokens=(total(data, "prompt_tokens") or total(data, "input_tokens"))
        + (0 if is_total else anthropic_cache),
        cached_tokens=max(total(details, "cached_tokens"), total(data, "cache_read_input_tokens")),
        output_tokens=total(data, "completion_tokens") or total(data, "output_tokens"),
    )


def record(tx: Tx, purpose: str, used: Usage, *, run_id: int | None = None, error: str | None = None) -> None:
    row = {"id": tx.new_id(), "at": tx.now, "purpose": purpose, "run_id": run_id, "error": error}
    tx.insert(table, [row | asdict(used)])


def spent_today(tx: Tx, *, by_agent: bool) -> int:
    """Tokens since midnight UTC: the agent's own, or those that hitherto spent."""
    midnight = tx.now.replace(hour=0, minute=0, second=0, microsecond=0)
    tokens = func.sum(table.c.input_tokens + table.c.output_tokens)
    whose = table.c.purpose == AGENT if by_agent else table.c.purpose != AGENT
    return int(tx.execute(tx.select(table, tokens).where(table.c.at >= midnight, whose)).scalar() or 0)
