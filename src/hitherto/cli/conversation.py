"""The commands that a shell script needs to give an agent memory: `add`, `context`, `remember` and `brief`."""

import re
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from hitherto import Context, InvalidInput, Memory
from hitherto.cli.options import JsonOption, ThreadArgument, existing_thread, read_text, with_memory
from hitherto.cli.output import excerpt, print_json, print_table, progress, say
from hitherto.transfer.documents import Broken, Document, documents
from hitherto.transfer.formats.chat import messages_in

app = typer.Typer()


class Format(StrEnum):
    text = "text"
    openai = "openai"
    responses = "responses"
    anthropic = "anthropic"


def _documents(file: Path) -> Iterator[Document]:
    with nullcontext(sys.stdin.buffer) if str(file) == "-" else file.open("rb") as stream:
        for found in documents(stream):
            if isinstance(found, Broken):
                raise InvalidInput(f"{file}, line {found.line}: {found.cause}")
            yield found


def _messages(document: Document) -> list[Any]:
    listed = messages_in(document.value)
    return [document.value] if listed is None else listed


@app.command()
@with_memory(creates=True)
def add(
    memory: Memory,
    thread: ThreadArgument,
    file: Annotated[Path, typer.Argument(help="JSON or JSON Lines, or - for standard input.")] = Path("-"),
    as_json: JsonOption = False,
) -> None:
    """Add chat messages to a thread: all of them, or none."""
    found = [(document.line, message) for document in _documents(file) for message in _messages(document)]
    if not found:
        raise InvalidInput(f"{file} holds no messages")
    try:
        with progress(f"Adding {len(found):,} messages") as report:
            added = memory.thread(thread).add([message for _, message in found], progress=report)
    except InvalidInput as error:
        if numbered := re.match(r"message (\d+)", str(error)):
            raise InvalidInput(f"{file}, line {found[int(numbered[1]) - 1][0]}, {error}") from error
        raise
    if as_json:
        print_json([entry.id for entry in added])
    else:
        known = f" ({len(found) - len(added):,} were there already)" if len(added) < len(found) else ""
        say(f"Added {len(added):,} to {thread}{known}.")


@app.command()
@with_memory(model=True)
def context(
    memory: Memory,
    thread: ThreadArgument,
    budget: Annotated[int, typer.Option(help="The most tokens that the prompt may take.")] = 8000,
    instructions: Annotated[str, typer.Option(help="The system prompt.")] = "",
    live: Annotated[str, typer.Option(help="Volatile state: shown, never remembered.")] = "",
    tools: Annotated[Path | None, typer.Option(help="A JSON file of tool definitions to leave room for.")] = None,
    format: Annotated[Format, typer.Option(help="A provider's JSON, or text to read.")] = Format.openai,
    explain: Annotated[bool, typer.Option("--explain", help="Print the token bill instead.")] = False,
    preview: Annotated[bool, typer.Option("--preview", help="Store nothing and call no model.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Print a thread's next prompt."""
    definitions = [document.value for document in _documents(tools)] if tools else []
    with progress("Building the prompt"):
        built = memory.thread(existing_thread(memory, thread)).context(
            budget, instructions=instructions, tools=definitions, live=live, preview=preview
        )
    if explain:
        print_json(built.explain()) if as_json else _print_bill(built)
    elif format == Format.text and not as_json:
        say(str(built))
    else:
        renderings = {Format.responses: built.to_responses, Format.anthropic: built.to_anthropic}
        print_json(renderings.get(format, built.to_openai)())


def _print_bill(built: Context) -> None:
    bill = built.explain()
    say(f"{bill.tokens:,} of {bill.budget:,} tokens\n")
    print_table(["tier", "tokens"], bill.tiers.items(), empty="")
    if bill.included:
        say("")
        rows = [(each.tier, each.source_id, each.why, excerpt(each.text, 80)) for each in bill.included]
        print_table(["included", "id", "why", "text"], rows, empty="")
    say("")
    print_table(["left out", "why"], [(each.what, each.why) for each in bill.left_out], empty="Nothing was left out.")


@app.command()
@with_memory(creates=True)
def remember(
    memory: Memory,
    text: Annotated[str, typer.Argument(help="The note, or - for standard input.")],
    at: Annotated[str | None, typer.Option(help="When it happened, in ISO 8601.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Keep a note outside any conversation."""
    entry = memory.remember(read_text(Path("-")).strip() if text == "-" else text, at)
    print_json(entry) if as_json else say(f"Remembered as entry {entry.id}.")


@app.command()
@with_memory()
def brief(
    memory: Memory,
    query: Annotated[str, typer.Argument(help="What the turn is about.")] = "",
    budget: Annotated[int, typer.Option(help="The most tokens that it may take.")] = 4000,
    core: Annotated[bool, typer.Option(help="Start with core and the standing instructions.")] = True,
    as_json: JsonOption = False,
) -> None:
    """Print what memory has on a question, as text for a prompt of your own."""
    text = memory.brief(query, budget, core=core)
    if as_json:
        print_json({"text": text})
    elif text:
        say(text)
