import json
import shutil
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from typer.testing import CliRunner

from hitherto import InvalidInput
from hitherto.agent import Runner, config
from hitherto.cli import app_for, main
from tests.agent import world
from tests.agent.support import Playback, call


@pytest.fixture
def hitherto(tmp_path, monkeypatch, capsys):
    """Runs the command in the test's folder, and returns its exit status and all that it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main([str(each) for each in arguments])
        return ended.value.code, "".join(capsys.readouterr())

    return run


def test_the_starter_runs_as_saved_by_a_windows_editor_and_is_never_overwritten(hitherto, tmp_path, monkeypatch):
    hitherto("init", "--model", "test")
    file = tmp_path / "agent.toml"
    scripted = file.read_text().replace('"test"', '{ python = "tests.agent.world:model" }')
    file.write_text(scripted.rstrip(), encoding="utf-8-sig", newline="\r\n")
    monkeypatch.setattr(world, "model", Playback(call("folder_size", path="."), "Plenty of room."))
    status, shown = hitherto("run")
    assert (status, "Plenty of room." in shown) == (0, True)
    assert "\t." in world.model.prompts[-1]
    assert hitherto("init")[0] == 1


def test_the_operator_approves_acknowledges_and_chats_from_the_command_line(hitherto, agent):
    replies = call("memory_alert", text="Costly") + call("launch", host="h-2", because="burst"), "Launched.", "A burst."
    agent("LAUNCH\napproval = true", *replies)
    status, shown = hitherto("run", "--json")
    assert (status, json.loads(shown)["status"]) == (3, "waiting")
    [asked], [alert] = (json.loads(hitherto(command, "--json")[1]) for command in ("approvals", "alerts"))
    assert hitherto("approve", asked["id"])[0] == hitherto("acknowledge", alert["id"], "--note", "It is fine")[0] == 0
    assert hitherto("approve", asked["id"]) == (1, f"hitherto: approval {asked['id']} has already been answered\n")
    assert (hitherto("run")[0], world.launched) == (0, ["h-2"])
    assert "It is fine" in world.model.prompts[-1]
    assert CliRunner().invoke(app_for(), ["chat"], input="\nWhy?\n").output == "A burst.\n"
    assert hitherto("run", "--consolidate")[0] == 0


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("budgit = 1", "budgit: unknown key: did you mean budget?"),
        ('budget = "big"', "budget: must be a valid integer, not 'big'"),
        ("[limits]\nmodel_calls = 0", "limits.model_calls: must be greater than 0"),
        ('every = "7m"', "every: must divide"),
        ("model = 3", "model: must be a valid string"),
        ('memory_tools = ["search"]', "memory_tools[1]: there is no memory tool 'search'"),
        ('[observe]\ncommand = "df -h"', "observe[1].command: must be a list of words"),
        ('[[observe]]\npython = "a:b"\n[[observe]]\npython = "a:c"', "observe: with several observers"),
        ("[tools.go]\napproval = true", "tools.go: needs exactly one of python, command, mcp"),
        ('[tools.go]\npython = "tools.py"', 'tools.go.python: must be "module:name"'),
        ('[tools.go]\npython = "a:b"\naproval = true', "tools.go.aproval: unknown key: did you mean approval?"),
        ('[tools."go on"]\npython = "a:b"', "tools.go on: a tool's name"),
        ('[tools.go]\ncommand = ["ls", "{pth}"]\narguments.path = ""', "tools.go.arguments.path: the command has no"),
        ('[tools.go]\ncommand = ["sh", "-c", "ls {p}"]\narguments.p = ""', "tools.go.command: a shell would run"),
        ("budget = true\nspace = ''", "budget: must be a valid integer, not True; space: must hold something"),
        ("budget = 10_000_001", "budget: must be at most 10,000,000"),
        ("limits = 3", "limits: must be a valid table, not 3"),
        ("[limits]\nseconds = nan", "limits.seconds: must be greater than 0"),
        ("model = {}", "model.python: is missing"),
        ('notify = ["a", "\\u0000"]', "notify[2]: must have no null character"),
        ('env = { "A B" = "c" }', "env.A B: must be letters"),
        ('[wake]\nwhen = ["queue >"]', "wake.when[1]: "),
        ('[tools.go]\nmcp = "npx server"', "tools.go.mcp: must be an http:// or https:// URL, or a list of words"),
        ('[tools.go]\ncommand = ["ls", "{p}"]\narguments.p.type = "int"', "arguments.p.type: must be one of string"),
        ('clock = "nowhere:now"', "clock: cannot load nowhere:now"),
        ("thread = \n", "line 1"),
    ],
)
def test_a_mistake_in_the_config_is_reported_with_its_key(tmp_path, toml, message):
    (tmp_path / "agent.toml").write_text(toml)
    with pytest.raises(InvalidInput) as raised:
        Runner(tmp_path / "agent.toml")
    assert message in str(raised.value)
    assert not (tmp_path / "hitherto.db").exists()


@pytest.mark.parametrize("name", ["A_1", "1st", "CLÉ", "नाम"])
def test_a_variable_may_be_named_in_any_script(tmp_path, name):
    (tmp_path / "agent.toml").write_text(f'env = {{ "{name}" = "x" }}', encoding="utf-8")
    assert config.load(tmp_path / "agent.toml", {}).env == {name: "x"}


def test_several_observers_make_one_observation(tmp_path):
    observers = '[[observe]]\ncommand = ["echo", \'{"queue": 4}\']\n[[observe]]\nname = "up"\ncommand = ["echo", "m1"]'
    (tmp_path / "agent.toml").write_text(observers)
    with Runner(tmp_path / "agent.toml") as runner:
        assert "model: is missing" in runner.wake().error
        assert json.loads(runner.thread.entries()[0].text) == {"queue": 4, "up": "m1"}


@pytest.fixture
def awkward(tmp_path):
    (folder := tmp_path / "100% $HOME's fleet").mkdir()
    (folder / "agent.toml").write_text('thread = "gpu fleet"\nevery = "2h"')
    return folder / "agent.toml"


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd-analyze is not installed")
def test_systemd_accepts_the_units(hitherto, tmp_path, awkward):
    hitherto("schedule", awkward, "--write", "units")
    units = sorted((tmp_path / "units").iterdir())
    verified = subprocess.run(["systemd-analyze", "verify", *units], capture_output=True, text=True, check=False)
    assert (len(units), verified.returncode, "hitherto-gpu" in verified.stderr) == (4, 0, False)
    assert all(unit.read_text() in hitherto("schedule", awkward)[1] for unit in units)


def test_a_cron_line_passes_its_path_and_keys_through_the_shell(hitherto, awkward, monkeypatch):
    (fake := awkward.with_name("python")).write_text('#!/bin/sh\nprintf "%s|" "$KEY" "$@"')
    fake.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(fake))
    awkward.with_suffix(".env").write_text("KEY=k1")
    waking, nightly = hitherto("schedule", awkward, "--cron")[1].splitlines()
    command = waking.removeprefix("0 */2 * * * ").replace(r"\%", "%")
    assert subprocess.check_output(["sh", "-c", command], text=True) == f"k1|-m|hitherto|run|{awkward}|"
    assert nightly.endswith("--consolidate")


def test_commands_beside_an_agent_use_its_clock(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(world, "now", lambda: datetime(2020, 1, 2, tzinfo=UTC), raising=False)
    (tmp_path / "agent.toml").write_text(f'clock = "{world.__name__}:now"')

    def days(*flags):
        for command in (["remember", "A note"], ["stats", "--json"]):
            capsys.readouterr()
            with pytest.raises(SystemExit, match="0"):
                main([*command, *flags])
        return [day["date"] for day in json.loads(capsys.readouterr().out)["days"]]

    assert days() == ["2020-01-02"]
    assert days("--store", "other.db") not in ([], ["2020-01-02"])
