"""Looking at a store: `spaces`, `threads`, `log`, `show` and `check`."""

from contextlib import suppress
from typing import Annotated

import typer

from hitherto import Entry, Memory, NotFound
from hitherto.cli.options import JsonOption, ThreadArgument, existing_thread, with_memory
from hitherto.cli.output import excerpt, print_json, print_table, progress, say

app = typer.Typer()

_END = 2**62


@app.command()
@with_memory()
def spaces(memory: Memory, as_json: JsonOption = False) -> None:
    """List the store's spaces."""
    print_json(memory.spaces()) if as_json else say("\n".join(memory.spaces()) or "No spaces yet.")


@app.command()
@with_memory()
def threads(memory: Memory, as_json: JsonOption = False) -> None:
    """List the space's threads, each with its latest entry."""
    latest = {name: memory.thread(name).entries(before=_END, limit=1) for name in memory.threads()}
    if as_json:
        print_json([{"name": name, "last_at": last[0].at if last else None} for name, last in latest.items()])
    else:
        rows = [(n, last[0].at, excerpt(last[0].text, 80)) if last else (n, None, None) for n, last in latest.items()]
        print_table(["thread", "latest (UTC)", "text"], rows, empty="No threads yet: `hitherto add` starts one.")


def _print_entries(entries: list[Entry]) -> None:
    rows = [
        (
            entry.id,
            entry.at,
            entry.speaker or entry.role if entry.kind == "message" else entry.kind,
            "(withdrawn) " * entry.withdrawn + excerpt(entry.text),
        )
        for entry in entries
    ]
    print_table(["id", "at (UTC)", "from", "text"], rows, empty="No entries.")


@app.command()
@with_memory()
def log(
    memory: Memory,
    thread: ThreadArgument,
    limit: Annotated[int, typer.Option(help="How many entries.")] = 50,
    before: Annotated[int | None, typer.Option(help="Only entries before this id.")] = None,
    after: Annotated[int | None, typer.Option(help="Only entries after this id.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Print a thread's latest entries, oldest first."""
    chosen = memory.thread(existing_thread(memory, thread))
    entries = chosen.entries(before=_END if before is None else before, after=after, limit=limit)
    print_json(entries) if as_json else _print_entries(entries)


@app.command()
@with_memory()
def show(
    memory: Memory,
    id: Annotated[int, typer.Argument(help="The id of an entry, a summary or a run.")],
    as_json: JsonOption = False,
) -> None:
    """Print an entry in full, a summary with its entries, or the prompts that a run was given."""
    with suppress(NotFound):
        entry = memory.entry(id)
        return print_json(entry) if as_json else say(entry.text)
    with suppress(NotFound):
        summary, entries = memory.summary(id), memory.expand(id)
        if as_json:
            return print_json({"summary": summary, "entries": entries})
        say(summary.text + "\n")
        return _print_entries(entries)
    with suppress(NotFound):
        prompts = memory.run(id).prompts()
        if as_json:
            return print_json([prompt.to_openai() for prompt in prompts])
        shown = [f"=== Prompt {number} of {len(prompts)} ===\n\n{prompt}" for number, prompt in enumerate(prompts, 1)]
        return say("\n\n".join(shown) or f"Run {id} was given no prompt.")
    raise NotFound(f"this space has no entry, summary or run with id {id}")


@app.command()
@with_memory()
def check(
    memory: Memory,
    repair: Annotated[bool, typer.Option("--repair", help="First rebuild the search index from the log.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Look for damage in the store and in every space. Exits with 1 if there is any."""
    problems = []
    for name in memory.spaces() or ["default"]:
        with progress("Checking") as report:
            problems += [f"{name}: {problem}" for problem in memory.space(name).check(repair=repair, progress=report)]
    print_json({"problems": problems}) if as_json else say("\n".join(problems) or "No problems found.")
    if problems:
        raise typer.Exit(1)
