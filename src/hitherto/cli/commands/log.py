"""Looking at a store: `spaces`, `threads`, `log` and `show`."""

from contextlib import suppress
from typing import Annotated

import typer

from hitherto import Memory, NotFound
from hitherto.cli.options import IgnoredSpaceOption, JsonOption, ThreadArgument, existing_thread, with_memory
from hitherto.cli.output import excerpt, print_entries, print_json, print_result, print_table, say

app = typer.Typer()


@app.command()
@with_memory(whole_store=True)
def spaces(memory: Memory, as_json: JsonOption = False, space: IgnoredSpaceOption = None) -> None:
    """List the store's spaces."""
    names = memory.spaces()
    print_result(names, as_json, "\n".join(names) or "No spaces yet.")


@app.command()
@with_memory()
def threads(memory: Memory, as_json: JsonOption = False) -> None:
    """List the space's threads, each with its latest entry."""
    names = memory.threads()
    if as_json:
        print_json(names)
        return
    latest = {name: memory.thread(name).entries(limit=1, latest=True) for name in names}
    rows = [(n, last[0].at, excerpt(last[0].text, 80)) if last else (n, None, None) for n, last in latest.items()]
    print_table(["thread", "latest (UTC)", "text"], rows, empty="No threads yet: `hitherto add` starts one.")


@app.command()
@with_memory()
def log(
    memory: Memory,
    thread: ThreadArgument,
    limit: Annotated[int, typer.Option(min=1, help="How many entries.")] = 50,
    before: Annotated[int | None, typer.Option(help="Only entries before this id.")] = None,
    after: Annotated[int | None, typer.Option(help="The first entries after this id, rather than the latest.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Print a thread's latest entries, oldest first."""
    chosen = memory.thread(existing_thread(memory, thread))
    print_entries(chosen.entries(before=before, after=after, limit=limit, latest=after is None), as_json)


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
        return print_result(entry, as_json, entry.text)
    with suppress(NotFound):
        summary, entries = memory.summary(id), memory.expand(id)
        if as_json:
            return print_json({"summary": summary, "entries": entries})
        say(summary.text + "\n")
        return print_entries(entries)
    with suppress(NotFound):
        prompts = memory.run(id).prompts()
        if as_json:
            return print_json([prompt.to_openai() for prompt in prompts])
        shown = [f"=== Prompt {number} of {len(prompts)} ===\n\n{prompt}" for number, prompt in enumerate(prompts, 1)]
        return say("\n\n".join(shown) or f"Run {id} was given no prompt.")
    raise NotFound(f"this space has no entry, summary or run with id {id}")
