"""The timer-driven agent: `init`, `run`, `chat` and `schedule`."""

import os
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager, redirect_stdout, suppress
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hitherto.cli.commands import consolidation
from hitherto.cli.location import AGENT, given
from hitherto.cli.options import EmbedderOption, JsonOption, ModelOption, SpaceOption, StoreOption, store_option
from hitherto.cli.output import excerpt, print_json, say, warn
from hitherto.cli.quick import QuickCommand
from hitherto.credentials import mask
from hitherto.errors import Conflict, InvalidInput
from hitherto.values import to_json

if TYPE_CHECKING:
    from hitherto.agent import Runner, WakeUp

app = typer.Typer()

FileArgument = Annotated[Path, typer.Argument(help="The agent's TOML file.")]


def _overrides(store: str | None, **others: str | None) -> dict[str, str]:
    """A store named on the command line is relative to where that was typed, not to the file."""
    located = store if not store or "://" in store else str(Path(store).expanduser().absolute())
    return given(store=located, **others)


@contextmanager
def _opened(file: Path, overrides: dict[str, str]) -> Iterator["Runner"]:
    """Open the agent in its file's folder, so that it behaves the same from a timer as from a terminal."""
    from hitherto.agent import Runner

    os.environ.setdefault("PYDANTIC_AI_NO_BANNER", "1")
    file = file.absolute()
    with chdir(file.parent if file.exists() else "."), Runner(file, **overrides) as runner:
        yield runner


def _show(report: "WakeUp") -> None:
    for call in report.tool_calls:
        say(f"  {excerpt(call)}")
    if report.reply:
        say(report.reply)
    for entry in report.approvals:
        say(f"Request {entry.id} waits for `hitherto approve {entry.id}`: {excerpt(entry.text)}")
    for entry in report.alerts:
        say(f"Alert {entry.id} waits for `hitherto acknowledge {entry.id}`: {excerpt(entry.text)}")
    if report.error:
        warn(report.error)


@app.command()
def init(
    file: FileArgument = AGENT,
    store: Annotated[str | None, store_option("The store to name in it.")] = None,
    space: Annotated[str | None, store_option("The space to name in it.")] = None,
    model: ModelOption = None,
) -> None:
    """Write an agent.toml to start from."""
    starter = files("hitherto.agent").joinpath("starter.toml").read_text(encoding="utf-8")
    keys = "".join(f"\n{key} = {to_json(value)}" for key, value in given(store=store, space=space).items())
    text = re.sub(r'(?m)^model = (".*")', lambda line: f"model = {to_json(model) if model else line[1]}{keys}", starter)
    try:
        with file.open("x", encoding="utf-8") as out:
            out.write(text)
    except FileExistsError:
        raise Conflict(f"{file} already exists, and was left as it is: name another file") from None
    named = "" if file == AGENT else f" {shlex.quote(str(file))}"
    say(f"Wrote {file}. Set its model's key, then try: hitherto run{named} --dry-run")


@app.command(cls=QuickCommand)
def run(
    file: FileArgument = AGENT,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what it would do, and change nothing.")] = False,
    consolidate: Annotated[bool, typer.Option("--consolidate", help="Do the nightly pass instead.")] = False,
    store: StoreOption = None,
    space: SpaceOption = None,
    embedder: EmbedderOption = None,
    model: ModelOption = None,
    as_json: JsonOption = False,
) -> None:
    """Wake the agent once.

    Exits with 0, or with 1 if it failed, 3 if it waits for approval, 4 at a limit, and 75 in a provider's outage.
    """
    with _opened(file, _overrides(store, space=space, embedder=embedder, model=model)) as runner:
        if consolidate:
            consolidation.run_pass(runner.memory, dry_run=dry_run, as_json=as_json)
            return
        with redirect_stdout(sys.stderr):  # Keeps what Python tools print out of the report.
            report = runner.wake(dry_run=dry_run)
    if as_json:
        print_json(report)
    else:
        _show(report)
        name = "Dry run" if dry_run else f"Run {report.run_id}" if report.run_id else "No run"
        say(f"{name}: {report.status}. Model calls: {report.model_calls}. Tokens: {report.tokens:,}.")
    raise typer.Exit(report.exit_code)


@app.command()
def chat(
    file: FileArgument = AGENT,
    message: Annotated[str | None, typer.Option(help="Say only this, and exit.")] = None,
    store: StoreOption = None,
    space: SpaceOption = None,
    embedder: EmbedderOption = None,
    model: ModelOption = None,
) -> None:
    """Talk to the agent in its own thread. Its timer can still wake it while you type."""
    if not file.exists() and file.suffix != ".toml":
        raise InvalidInput(f"there is no file {str(file)!r:.60}: to say one thing, use --message")
    with _opened(file, _overrides(store, space=space, embedder=embedder, model=model)) as runner:
        code = 0
        for text in _input_lines() if message is None else [message]:
            _show(report := runner.chat(text))
            code = 1 if report.status == "busy" else report.exit_code
    raise typer.Exit(code)


def _input_lines() -> Iterator[str]:
    if sys.stdin.isatty():
        with suppress(ImportError):
            import readline  # noqa: F401  (importing it gives `input` line editing and history)
        say("End with Ctrl-D.")
    while True:
        try:
            line = input("you> " if sys.stdin.isatty() else "")
        except EOFError:
            return
        if line.strip():
            yield line


@app.command()
def schedule(
    file: FileArgument = AGENT,
    cron: Annotated[bool, typer.Option("--cron", help="Print crontab lines instead.")] = False,
    write: Annotated[Path | None, typer.Option(help="Save the units here, such as ~/.config/systemd/user.")] = None,
    store: StoreOption = None,
    space: SpaceOption = None,
    embedder: EmbedderOption = None,
    model: ModelOption = None,
) -> None:
    """Print the systemd units that wake the agent, and that consolidate its memory every night."""
    from hitherto.agent import config, schedule

    if cron and write:
        raise InvalidInput("--write saves systemd units: add the --cron lines with `crontab -e`")
    if store and mask(store) != store:
        raise InvalidInput(f"the store's password would be in the schedule: set HITHERTO_STORE in {file.stem}.env")
    overrides, file = _overrides(store, space=space, embedder=embedder, model=model), file.absolute()
    settled = config.load(file, overrides)
    command = [sys.executable, "-m", "hitherto", "run", str(file), *(f"--{k}={v}" for k, v in overrides.items())]
    if cron:
        return say("\n".join(schedule.cron(settled, file, command)))
    units = schedule.systemd(settled, file, command)
    if write is None:
        return say("\n".join(f"# {name}\n{text}" for name, text in units.items()).rstrip())
    write.mkdir(parents=True, exist_ok=True)
    for name, text in units.items():
        (write / name).write_text(text, encoding="utf-8")
    timers = " ".join(name for name in units if name.endswith(".timer"))
    return say(f"Wrote {len(units)} units to {write}. Start them with: systemctl --user enable --now {timers}")
