"""`hitherto erase` and `hitherto forget`."""

import sys
from dataclasses import asdict
from typing import Annotated

import typer

from hitherto import InvalidInput, Memory, Receipt
from hitherto.cli.options import JsonOption, with_memory
from hitherto.cli.output import author, confirm, excerpt, print_result

app = typer.Typer()

_PREVIEWED = 10


def _counts(receipt: Receipt) -> str:
    listed = {name.replace("_", " "): ids for name, ids in asdict(receipt).items() if isinstance(ids, list)}
    return ", ".join(f"{name}: {len(ids):,}" for name, ids in listed.items() if ids)


def _preview(memory: Memory, receipt: Receipt) -> str:
    if not (counts := _counts(receipt)):
        return "Nothing matches."
    shown = map(memory.entry, receipt.entries[:_PREVIEWED])
    lines = [f"  entry {entry.id} ({author(entry)}): {excerpt(entry.text, 100)}" for entry in shown]
    if len(receipt.entries) > _PREVIEWED:
        lines.append(f"  and {len(receipt.entries) - _PREVIEWED:,} more entries")
    return "\n".join([f"This would erase or rewrite {counts}, in the space {memory.space_name}.", *lines])


@app.command()
@with_memory()
def erase(
    memory: Memory,
    matching: Annotated[str | None, typer.Option(help="Whatever holds this text, in any letter case.")] = None,
    entry: Annotated[list[int] | None, typer.Option(help="An entry's id. Can be repeated.")] = None,
    fact: Annotated[list[int] | None, typer.Option(help="A fact's id. Can be repeated.")] = None,
    lesson: Annotated[list[int] | None, typer.Option(help="A lesson's id. Can be repeated.")] = None,
    document: Annotated[list[int] | None, typer.Option(help="A document's id. Can be repeated.")] = None,
    thread: Annotated[str | None, typer.Option(help="A whole thread.")] = None,
    everything: Annotated[bool, typer.Option("--everything", help="The whole space.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would go.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="On a terminal, do not ask first.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Delete for good, with everything that was derived. It cannot be undone."""
    if sum([matching is not None, bool(entry or fact or lesson or document), thread is not None, everything]) != 1:
        raise InvalidInput(
            "give one of --matching, --thread, --everything, or ids (--entry, --fact, --lesson, --document)"
        )

    def run(*, dry_run: bool) -> Receipt:
        ids = {
            "entries": entry or None,
            "facts": fact or None,
            "lessons": lesson or None,
            "documents": document or None,
        }
        return memory.erase(matching, **ids, thread=thread, everything=everything, dry_run=dry_run)

    if dry_run:
        planned = run(dry_run=True)
        print_result(planned, as_json, _preview(memory, planned))
        return
    if sys.stdin.isatty() and not yes and _counts(planned := run(dry_run=True)):
        confirm(f"{_preview(memory, planned)}\nErase it?")
    receipt = run(dry_run=False)
    print_result(receipt, as_json, f"Erased or rewrote {_counts(receipt)}." if _counts(receipt) else "Nothing matches.")


@app.command()
@with_memory(model=True)
def forget(
    memory: Memory,
    subject: Annotated[str, typer.Argument(help='Such as "my divorce", or a name.')],
    keep: Annotated[list[int] | None, typer.Option(help="An entry or fact to leave alone. Can be repeated.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would go.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Find what is about a subject, in any words, and ask to erase it. `hitherto approve` then does."""
    found = memory.forget(subject, keep=keep, dry_run=dry_run)
    confirming = f"\nNothing is erased yet. To erase it: hitherto approve {found.id}" if found.id else ""
    print_result(found, as_json, f"{found}{confirming}")
