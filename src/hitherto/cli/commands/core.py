"""`hitherto core`: the Markdown that every prompt holds."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from hitherto import Conflict, HithertoError, InvalidInput, Memory, files
from hitherto.cli.options import JsonOption, text_from, with_memory
from hitherto.cli.output import attributes, excerpt, print_list, print_result, say

core = typer.Typer(help="Show and edit the Markdown that every prompt holds.")
app = typer.Typer()
app.add_typer(core, name="core")


def _say_size(memory: Memory) -> None:
    say(f"Core holds {len(memory.core.render().encode()):,} of {memory.core.max_bytes:,} bytes.")


@core.command()
@with_memory()
def show(memory: Memory, as_json: JsonOption = False) -> None:
    """Print core."""
    print_result(memory.core.sections(), as_json, memory.core.render())


@core.command()
@with_memory(creates=True)
def write(
    memory: Memory,
    section: Annotated[str, typer.Argument(help="The section's name.")],
    text: Annotated[str, typer.Argument(help="Its text, or - for standard input. Empty text removes it.")] = "-",
) -> None:
    """Set one section."""
    memory.core.write(section, text_from(text))
    _say_size(memory)


def _open_in_editor(draft: Path) -> None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    try:
        status = subprocess.run([*shlex.split(editor), draft], check=False).returncode
    except (OSError, ValueError) as error:
        raise InvalidInput(f"the editor {editor!r} could not be started: name another in $VISUAL") from error
    if status:
        raise InvalidInput(f"{editor} exited with status {status}")
    if not draft.exists():
        raise InvalidInput(f"{editor} left no file")


@core.command()
@with_memory(creates=True)
def edit(memory: Memory) -> None:
    """Edit core in $EDITOR. Each `## ` heading starts a section."""
    before = memory.core.render()
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", prefix="core-", suffix=".md", delete=False) as file:
        file.write((before or "## Notes") + "\n")
    draft = Path(file.name)
    try:
        _open_in_editor(draft)
        if memory.core.render() != before:
            raise Conflict("core was changed by someone else meanwhile")
        memory.core.replace(files.read(draft))
    except HithertoError as error:
        raise InvalidInput(f"{error}. Core is unchanged, and your text is in {draft}") from error
    draft.unlink()
    if memory.core.render() == before:
        say("Core is unchanged. An editor that opens a window must wait for it to close, as `code --wait` does.")
    else:
        _say_size(memory)


@core.command()
@with_memory()
def history(memory: Memory, as_json: JsonOption = False) -> None:
    """List every edit."""
    columns = attributes("id", "at") | {
        "by": lambda edit: edit.origin,
        "section": lambda edit: edit.section,
        "text": lambda edit: excerpt(edit.text, 80) or "(removed)",
    }
    print_list(memory.core.history(), as_json, columns, empty="No edits.")


@core.command()
@with_memory()
def rollback(memory: Memory, id: Annotated[int, typer.Argument(help="An edit's id, from `core history`.")]) -> None:
    """Make core what it was just after an edit."""
    memory.core.rollback(id)
    _say_size(memory)
