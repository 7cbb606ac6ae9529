"""`hitherto core`: the Markdown that every prompt holds."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from hitherto import Conflict, HithertoError, InvalidInput, Memory
from hitherto.cli.options import JsonOption, read_text, with_memory
from hitherto.cli.output import excerpt, print_json, print_table, say

core = typer.Typer(help="Show and edit the Markdown that every prompt holds.", no_args_is_help=True)
app = typer.Typer()
app.add_typer(core, name="core")


def _say_size(memory: Memory) -> None:
    say(f"Core holds {len(memory.core.render().encode()):,} of {memory.core.max_bytes:,} bytes.")


@core.command()
@with_memory()
def show(memory: Memory, as_json: JsonOption = False) -> None:
    """Print core."""
    print_json(memory.core.sections()) if as_json else say(memory.core.render())


@core.command()
@with_memory(creates=True)
def write(
    memory: Memory,
    section: Annotated[str, typer.Argument(help="The section's name.")],
    text: Annotated[str, typer.Argument(help="Its text, or - for standard input. Empty text removes it.")] = "-",
) -> None:
    """Set one section."""
    memory.core.write(section, read_text(Path("-")).replace("\r\n", "\n") if text == "-" else text)
    _say_size(memory)


@core.command()
@with_memory(creates=True)
def edit(memory: Memory) -> None:
    """Edit core in $EDITOR. Each `## ` heading starts a section."""
    before = memory.core.render()
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", prefix="core-", suffix=".md", delete=False) as file:
        file.write((before or "## Notes") + "\n")
    draft, editor = Path(file.name), os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    try:
        if status := subprocess.run([*shlex.split(editor), draft], check=False).returncode:
            raise InvalidInput(f"{editor} exited with status {status}")
        if memory.core.render() != before:
            raise Conflict("core was changed by someone else meanwhile")
        memory.core.replace(read_text(draft))
    except HithertoError as error:
        raise InvalidInput(f"{error}. Core is unchanged, and your text is in {draft}") from error
    draft.unlink()
    _say_size(memory)


@core.command()
@with_memory()
def history(memory: Memory, as_json: JsonOption = False) -> None:
    """List every edit."""
    edits = memory.core.history()
    rows = [(e.id, e.at, e.origin, e.section, excerpt(e.text, 80) or "(removed)") for e in edits]
    print_json(edits) if as_json else print_table(["id", "at (UTC)", "by", "section", "text"], rows, empty="No edits.")


@core.command()
@with_memory()
def rollback(memory: Memory, id: Annotated[int, typer.Argument(help="An edit's id, from `core history`.")]) -> None:
    """Make core what it was just after an edit."""
    memory.core.rollback(id)
    _say_size(memory)
