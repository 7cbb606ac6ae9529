"""Searching a space: `recall` and `episode`."""

import json
from contextlib import suppress
from typing import Annotated, Any

import typer

from hitherto import Hit, InvalidInput, Memory
from hitherto.cli.options import JsonOption, existing_thread, with_memory
from hitherto.cli.output import attributes, author, print_entries, print_json, print_list, warn

app = typer.Typer()


def _filter(about: str, **more: Any) -> Any:
    return typer.Option(help=about, rich_help_panel="Filters", **more)


@app.command()
@with_memory()
def recall(
    memory: Memory,
    query: Annotated[str, typer.Argument(help="A question, some words or an id.")],
    limit: Annotated[int | None, typer.Option(help="How many hits: 10, unless there is a budget.")] = None,
    budget: Annotated[int | None, typer.Option(help="How many tokens of text.")] = None,
    why: Annotated[bool, typer.Option("--why", help="Show what made up each score.")] = False,
    since: Annotated[str | None, _filter("From this ISO 8601 time on.")] = None,
    until: Annotated[str | None, _filter("Before this ISO 8601 time.")] = None,
    thread: Annotated[str | None, _filter("In this thread.")] = None,
    speaker: Annotated[str | None, _filter("Said by this speaker.")] = None,
    role: Annotated[str | None, _filter("user, assistant or tool.")] = None,
    metadata: Annotated[list[str] | None, _filter("With this metadata. Repeatable.", metavar="KEY=VALUE")] = None,
    documents: Annotated[bool, _filter("Whether documents are searched too.")] = True,
    as_json: JsonOption = False,
) -> None:
    """Find the passages that best answer a query."""
    hits = memory.recall(
        query,
        limit=10 if limit is None and budget is None else limit,
        budget=budget,
        since=since,
        until=until,
        thread=None if thread is None else existing_thread(memory, thread),
        speaker=speaker,
        role=role,
        metadata=dict(map(key_and_value, metadata or ())),
        documents=documents,
    )
    if hits.degraded:
        warn(hits.degraded)
    columns = attributes("score", "entry_id", "at", "thread") | {
        "id": lambda hit: hit.entry_id or None,
        "from": lambda hit: hit.document or author(hit),
        "text": lambda hit: _text(hit, why),
    }
    print_list(list(hits), as_json, columns, empty="Nothing found.")


def key_and_value(pair: str) -> tuple[str, object]:
    """The value is JSON if it reads as JSON, and otherwise text."""
    key, equals, value = pair.partition("=")
    if not key or not equals:
        raise InvalidInput(f"--metadata takes KEY=VALUE, not {pair!r}")
    with suppress(ValueError):
        return key, json.loads(value)
    return key, value


def _text(hit: Hit, why: bool) -> str:
    text = f"({hit.question}) {hit.text}" if hit.question else hit.text
    reasons = ", ".join(f"{name} {part:+.2f}" for name, part in hit.why.items() if abs(part) >= 0.005)
    return f"{text}\n[{reasons}]" if why else text


@app.command()
@with_memory()
def episode(
    memory: Memory,
    id: Annotated[int, typer.Argument(help="An entry's id, as `recall` prints it.")],
    turns: Annotated[int | None, typer.Option(help="So many turns on each side, instead of its run.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Print an entry's scene: its whole run and the outcome, or the turns around it."""
    found = memory.episode(id, turns=turns)
    if as_json:
        print_json(found)
    else:
        print_entries(found.entries, whole=True)
