"""The commands that a shell script needs to give an agent memory: `add`, `context`, `remember` and `brief`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from hitherto import Context, InvalidInput, Memory
from hitherto.cli.options import (
    JsonOption,
    ThreadArgument,
    existing_thread,
    standard_input_stream,
    text_from,
    with_memory,
)
from hitherto.cli.output import excerpt, print_json, print_result, print_table, progress, say
from hitherto.cli.quick import QuickCommand
from hitherto.log.history import Mode
from hitherto.log.intake import unwrapped
from hitherto.transfer import json_stream
from hitherto.transfer.formats import chat

app = typer.Typer()

Format = Literal["openai", "responses", "anthropic", "text"]


def _name(file: Path) -> str:
    return "standard input" if str(file) == "-" else str(file)


def _documents(file: Path) -> Iterator[json_stream.Document]:
    with nullcontext(standard_input_stream()) if str(file) == "-" else file.open("rb") as stream:
        for found in json_stream.documents(stream):
            if isinstance(found, json_stream.Broken):
                raise InvalidInput(f"{_name(file)}, line {found.line}: {found.cause}")
            yield found


def _messages(document: json_stream.Document) -> list[Any]:
    match document.value:
        case {"error": {"message": str(cause)} | str(cause)} if "role" not in document.value:
            raise InvalidInput(f"this is a provider's error, not its reply: {excerpt(cause)}")
    listed = chat.messages_in(document.value)
    return [document.value] if listed is None else listed


@app.command(cls=QuickCommand)
@with_memory(creates=True)
def add(
    memory: Memory,
    thread: ThreadArgument,
    file: Annotated[Path, typer.Argument(help="JSON or JSON Lines, or - for standard input.")] = Path("-"),
    mode: Annotated[Mode, typer.Option(help="append: all are new. sync: they are the whole conversation.")] = "auto",
    as_json: JsonOption = False,
) -> None:
    """Add chat messages to a thread: all of them, or none."""
    read = list(_documents(file))
    found = [(document.line, message) for document in read for message in _messages(document)]
    if not found:
        raise InvalidInput(f"{_name(file)} holds no messages")
    usage = unwrapped(read[0].value)[1] if len(read) == 1 else None
    try:
        with progress(f"Adding {len(found):,} messages") as report:
            added = memory.thread(thread).add([message for _, message in found], usage, mode=mode, progress=report)
    except InvalidInput as error:
        if numbered := re.match(r"message (\d+)", str(error)):
            raise InvalidInput(f"{_name(file)}, line {found[int(numbered[1]) - 1][0]}, {error}") from error
        raise
    known = f" ({len(found) - len(added):,} were there already)" if len(added) < len(found) else ""
    print_result(added, as_json, f"Added {len(added):,} to {thread}{known}.")


@app.command(cls=QuickCommand)
@with_memory(model=True)
def context(
    memory: Memory,
    thread: ThreadArgument,
    budget: Annotated[int, typer.Option(help="The most tokens that the prompt may take.")] = 8000,
    instructions: Annotated[str, typer.Option(help="The system prompt.")] = "",
    live: Annotated[str, typer.Option(help="Volatile state: shown, never remembered.")] = "",
    tools: Annotated[Path | None, typer.Option(help="A JSON file of tool definitions to leave room for.")] = None,
    format: Annotated[Format, typer.Option(help="A provider's JSON, or text to read.")] = "openai",
    explain: Annotated[bool, typer.Option("--explain", help="Print the token bill instead.")] = False,
    preview: Annotated[bool, typer.Option("--preview", help="Store nothing and call no model.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Print a thread's next prompt."""
    definitions = [document.value for document in _documents(tools)] if tools else []
    with progress("Building the prompt"):
        built = memory.thread(existing_thread(memory, thread)).context(
            budget=budget, instructions=instructions, tools=definitions, live=live, preview=preview
        )
    if explain and as_json:
        print_json(built.explain())
    elif explain:
        _print_explanation(built)
    elif format == "text":
        print_result({"text": str(built)}, as_json, str(built))
    else:
        renderings = {"openai": built.to_openai, "responses": built.to_responses, "anthropic": built.to_anthropic}
        print_json(renderings[format]())


def _print_explanation(built: Context) -> None:
    explanation = built.explain()
    say(f"{explanation.tokens:,} of {explanation.budget:,} tokens\n")
    print_table(["tier", "tokens"], explanation.tiers.items())
    if explanation.included:
        say("")
        rows = [(each.tier, each.source_id, each.why, excerpt(each.text, 80)) for each in explanation.included]
        print_table(["included", "id", "why", "text"], rows)
    say("")
    left_out = [(each.what, each.why) for each in explanation.left_out]
    print_table(["left out", "why"], left_out, empty="Nothing was left out.")


@app.command(cls=QuickCommand)
@with_memory(creates=True)
def remember(
    memory: Memory,
    text: Annotated[str, typer.Argument(help="The note, or - for standard input.")],
    at: Annotated[str | None, typer.Option(help="When it happened, in ISO 8601.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Keep a note outside any conversation."""
    entry = memory.remember(text_from(text), at=at)
    print_result(entry, as_json, f"Remembered as entry {entry.id}.")


@app.command(cls=QuickCommand)
@with_memory()
def brief(
    memory: Memory,
    query: Annotated[str, typer.Argument(help="What the turn is about.")] = "",
    budget: Annotated[int, typer.Option(help="The most tokens that it may take.")] = 4000,
    core: Annotated[bool, typer.Option(help="Start with core and the standing instructions.")] = True,
    as_json: JsonOption = False,
) -> None:
    """Print what memory has on a question, as text for a prompt of your own."""
    text = memory.brief(query, budget=budget, core=core)
    print_result({"text": text}, as_json, text)
