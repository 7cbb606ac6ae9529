"""A timer and a hook are new processes, which load only the modules that they use."""

import json
import os
import subprocess
import sys

import pytest
import typer
from typer.core import TyperCommand

from hitherto import Memory
from hitherto.agent.config import MEMORY_TOOLS
from hitherto.cli import app_for
from hitherto.models.tokenizer import O200k
from hitherto.tools.catalogue import TOOLS

COMMAND = """
import atexit, runpy, sys
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
runpy.run_module("hitherto", run_name="__main__")
"""
MODELS = {"numpy", "onnxruntime", "splintr", "tokenizers"}
NEVER = {
    *("alembic", "anyio", "fastapi", "httpx2", "pydantic", "rich", "sqlalchemy.dialects.postgresql"),
    *("hitherto.api.aio", "hitherto.context.builder", "hitherto.forgetting.erasure", "hitherto.proxy"),
    *("hitherto.consolidation.passes", "hitherto.lessons.learning.learner", "hitherto.facts.learning.learner"),
    *("hitherto.public", "hitherto.server", "hitherto.tools", "hitherto.transfer.importer", "hitherto.upkeep.worker"),
}


def loaded_by(folder, *arguments, given=""):
    """The command's output, and the modules that it loaded."""
    environment = os.environ | {"XDG_DATA_HOME": str(folder)}
    command = [sys.executable, "-c", COMMAND, *arguments]
    done = subprocess.run(command, cwd=folder, env=environment, input=given, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout, set(done.stderr.split())


def test_an_idle_wake_up_loads_no_model_and_its_numbers_are_kept(tmp_path):
    (tmp_path / "agent.toml").write_text(
        'model = "test"\nmemory_tools = ["memory_search"]\n'
        'observe = { command = ["echo", \'{"state": "up", "queue": 7}\'], ignore = ["queue"] }'
    )
    with Memory(tmp_path / "hitherto.db") as memory:
        with memory.thread("agent").run() as run:
            run.observe({"state": "up", "queue": 400}, ["queue"])
            run.context()
            run.add({"role": "assistant", "content": "All is well."})
        printed, modules = loaded_by(tmp_path, "run")
        assert "idle" in printed
        assert not modules & (MODELS | NEVER)
        assert [point.last for point in memory.series("queue")] == [400, 7]


def test_a_brief_loads_only_what_reads(tmp_path):
    with Memory(tmp_path / "hitherto.db") as memory:
        memory.remember("The staging database is called heron.")
    printed, modules = loaded_by(tmp_path, "brief", "What is the staging database called?")
    assert "heron" in printed
    assert not modules & {*NEVER, "hitherto.series.offers", "hitherto.things.offers", "splintr"}


@pytest.mark.parametrize("budget", [400, 1700])
def test_a_full_brief_is_the_same_as_in_a_process_that_has_the_tokenizer(tmp_path, budget):
    with Memory(tmp_path / "hitherto.db") as memory:
        memory.core.write("Hosts", " ".join(f"gpu-{number}" for number in range(60)))
        for number in range(20):
            memory.remember(f"Staging database {number} is called {'heron wren ibis '[number % 3 :] * (number + 4)}")
        assert O200k().count(["Loaded"])
        expected = memory.brief("What are the staging databases called?", budget)
    printed, modules = loaded_by(tmp_path, "brief", "What are the staging databases called?", f"--budget={budget}")
    assert (printed, "splintr" in modules) == (f"{expected}\n", True)


@pytest.mark.parametrize(
    ("event", "unused"),
    [
        ({"hook_event_name": "UserPromptSubmit", "prompt": "What is the staging database called?"}, NEVER),
        ({"hook_event_name": "SessionStart", "source": "resume"}, NEVER | {"onnxruntime"}),
    ],
)
def test_a_hook_loads_only_what_its_event_needs(tmp_path, event, unused):
    with Memory(tmp_path / "hitherto.db") as memory:
        memory.core.write("Databases", "Staging is copied from heron.")
    given = json.dumps({"session_id": "s", "transcript_path": "none", **event})
    printed, modules = loaded_by(tmp_path, "hook", "--store=hitherto.db", "--space=default", given=given)
    assert "heron" in printed
    assert not modules & unused


def test_a_hook_with_nothing_to_do_opens_no_store(tmp_path):
    event = {"hook_event_name": "PostToolUse", "session_id": "s", "agent_id": "a", "tool_input": {"file_path": "a.py"}}
    printed, modules = loaded_by(tmp_path, "hook", "--store=none.db", "--space=default", given=json.dumps(event))
    assert (printed, "sqlalchemy" in modules) == ("", False)


@pytest.mark.parametrize(
    "line",
    [
        *("brief", "brief why --budget 50 --no-core --json --space=a", "brief -- --json", "brief a b", "brief --budge"),
        *("brief --budget -1", "brief --budget 1_0", "brief --budget 1.5", "brief --budget ²", "brief --budget"),
        *("add", "add t", "add t - --mode sync", "add t . --mode all", "add t missing.json", "remember 5 --at 2026"),
        *("context t --format text --tools . --preview", "run", "run ./ --dry-run --store a --store b", "hook"),
        *(f"hook --store=a --space=b --page={page}" for page in range(4)),
    ],
)
def test_a_quick_command_reads_its_arguments_as_typer_does(monkeypatch, line):
    name, *arguments = line.split()
    monkeypatch.setenv("HITHERTO_EMBEDDER", "mine")
    command = typer.main.get_command(app_for(name)).commands[name]

    def read(parse_args):
        try:
            parse_args(command, context := typer.Context(command), list(arguments))
        except typer.TyperException as error:
            return error.format_message()
        return {name: (type(value), value) for name, value in context.params.items()}

    assert type(command) is not TyperCommand
    assert read(type(command).parse_args) == read(TyperCommand.parse_args)


def test_every_section_and_table_is_known_once_the_kinds_are():
    """A stored prompt may be shown, and a store made, by a process that has loaded nothing else."""
    code = """
import importlib, pkgutil, hitherto.api.kinds
from hitherto.context.markup import SECTIONS
from hitherto.store.schema import metadata
known = {*SECTIONS, *metadata.tables}
for kind in hitherto.api.kinds.registered(None):
    package = importlib.import_module(type(kind).__module__.rpartition(".")[0])
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        importlib.import_module(module.name)
assert known == {*SECTIONS, *metadata.tables}, {*SECTIONS, *metadata.tables} - known
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_configuration_knows_every_memory_tool():
    assert tuple(TOOLS) == MEMORY_TOOLS
