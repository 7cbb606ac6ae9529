import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pydantic_ai as ai
import pytest

from hitherto import MissingExtra
from hitherto.models.usage import spent_today
from tests.agent import world
from tests.agent.support import call
from tests.support.processes import python

LAUNCH = call("launch", host="h-2", because="the queue is at 400")


def kinds(runner):
    return [entry.kind for entry in runner.thread.entries()]


def in_a_process(tmp_path, code):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    return subprocess.run(python(code), cwd=tmp_path, env=environment, check=False).returncode


def test_only_news_costs_a_model_call_and_the_reason_is_remembered(agent, store):
    runner = agent("LAUNCH", LAUNCH, "Launched.", "Understood.", "Because of the queue.", store=store)
    first = runner.wake()
    assert (first.status, first.reply, first.model_calls, world.launched) == ("done", "Launched.", 2, ["h-2"])
    world.seen["time"] = 5
    assert (runner.wake().status, len(world.model.prompts)) == ("idle", 2)
    [decision] = runner.thread.decisions()
    runner.thread.feedback("That was too early", about=decision.id)
    assert runner.wake().reply == "Understood."
    assert f'about="{decision.id}">\nThat was too early' in world.model.prompts[-1]
    assert runner.chat("Why did you launch that?").reply == "Because of the queue."
    assert '"because":"the queue is at 400"' in world.model.prompts[-1]
    assert runner.wake().status == "idle"


def test_a_due_decision_wakes_the_model_beside_the_new_observation(agent):
    runner = agent("LAUNCH", call("launch", host="h-2", because="burst", expect="it drains"), "Ok.")
    first = runner.wake()
    [decision] = runner.thread.decisions()
    world.seen = {"queue": 0}
    world.model.replies += [call("memory_resolve", id=decision.id, met=True, evidence='"queue": 0'), "Good."]
    runner.wake()
    turn = world.model.requests[-2][-1].parts[-1].content
    assert str(decision.id) in turn.partition("<mem:due>")[2]
    assert '"queue": 0' in turn
    assert [outcome.data["score"] for outcome in runner.memory.run(first.run_id).outcomes()] == [1]


@pytest.mark.parametrize("approved", [True, False])
def test_a_gated_call_waits_and_is_made_once_on_a_yes(agent, tmp_path, approved):
    notify = 'notify = ["tee", "notice.json"]\n'
    again = call("launch", host="h-2", because="still high")
    runner = agent(notify + "LAUNCH\napproval = true", LAUNCH, again, "Waiting.", "Seen.")
    waiting = runner.wake()
    assert (waiting.status, waiting.exit_code, runner.wake().status) == ("waiting", 3, "idle")
    assert json.loads((tmp_path / "notice.json").read_text())["id"] == waiting.approvals[0].id
    world.seen = {"queue": 500}
    runner.wake()
    assert "pending the operator's approval" in world.model.prompts[-1]
    [asked] = runner.memory.approvals()
    assert (world.launched, runner.thread.decisions()) == ([], [])
    runner.memory.approve(asked.id, approved)
    assert [runner.wake().status for _ in range(2)] == ["done", "idle"]
    assert world.launched == ["h-2"] * approved
    assert sum(entry.role == "assistant" and entry.kind == "message" for entry in runner.thread.entries()) == 4
    assert ("h-2 is booting" in world.model.prompts[-1]) is approved
    assert [decision.because for decision in runner.thread.decisions()] == ["the queue is at 400"] * approved


@pytest.mark.parametrize("gated", [False, True])
def test_after_a_kill_inside_a_tool_the_next_run_is_told_and_does_not_repeat_it(agent, tmp_path, gated):
    tool = f'[tools.launch]\npython = "tests.agent.world:launch_and_die"\napproval = {str(gated).lower()}'
    runner = agent(tool, *[LAUNCH] * gated, "I will check.")
    if gated:
        runner.memory.approve(runner.wake().approvals[0].id)
    code = (
        "from tests.agent import world, support; from hitherto.cli import main; world.seen = {'queue': 400};"
        "world.model = support.Playback(support.call('launch', host='h-2', because='the queue is at 400'));"
        "main(['run'])"
    )
    assert in_a_process(tmp_path, code) == -signal.SIGKILL
    assert (tmp_path / "launched").read_text() == "h-2"
    assert runner.wake().reply == "I will check."
    assert "outcome of this call is unknown" in world.model.prompts[-1]
    assert '"because":"the queue is at 400"' in world.model.prompts[-1]


def test_an_idle_wake_up_does_not_import_pydantic_ai(agent, tmp_path):
    agent("LAUNCH", "Fine.").wake()
    code = (
        "import sys; from tests.agent import world; from hitherto.agent import Runner; world.seen = {'queue': 400};"
        "assert Runner('agent.toml').wake().status == 'idle'; sys.exit('pydantic_ai' in sys.modules)"
    )
    assert in_a_process(tmp_path, code) == 0


def test_an_overlapping_timer_exits_cleanly(agent):
    runner = agent("")
    with runner.thread.run():
        report = runner.wake()
    assert (report.status, report.exit_code, kinds(runner)) == ("busy", 0, [])


@pytest.mark.parametrize(("code", "status", "exit_code"), [(503, "outage", 75), (401, "failed", 1)])
def test_a_provider_error_is_recorded_and_the_news_is_kept(agent, code, status, exit_code):
    runner = agent("", ai.ModelHTTPError(code, "gpt"), "Back.")
    report = runner.wake()
    assert (report.status, report.exit_code, kinds(runner)) == (status, exit_code, ["observation", "error"])
    assert runner.wake().reply == "Back."
    assert str(code) in world.model.prompts[-1]


def test_a_failed_observer_stops_the_run_and_a_failed_tool_does_not(agent):
    runner = agent("LAUNCH", call("launch", host="full", because="burst"), call("memory_alert", text="Full"), "Told.")
    world.seen = OSError("metrics are down")
    assert runner.wake().error == "the observer failed: OSError: metrics are down"
    world.seen = "queue 400"
    report = runner.wake()
    assert "RuntimeError: no capacity" in world.model.prompts[-1]
    assert (report.status, [alert.text for alert in report.alerts]) == ("done", ["Full"])


@pytest.mark.parametrize(("limit", "made"), [("model_calls = 2", 2), ("tool_calls = 1", 1), ("tokens = 10", 0)])
def test_a_run_stops_at_its_limit(agent, limit, made):
    runner = agent(f"LAUNCH\n[limits]\n{limit}", *(call("launch", host=f"h-{n}", because="more") for n in range(9)))
    report = runner.wake()
    assert (report.status, report.exit_code, len(world.launched)) == ("limit", 4, made)
    assert f"limits.{limit.split()[0]}" in report.error
    assert "unknown" not in str(runner.thread.context())


def test_a_hung_function_is_abandoned_at_the_time_limit(agent, monkeypatch):
    monkeypatch.setattr("hitherto.agent.loop._GRACE_SECONDS", 0)
    runner = agent("LAUNCH\n[limits]\nseconds = 1", call("launch", host="hang", because="burst"))
    assert runner.wake().error == "stopped at limits.seconds (1)"
    assert [run.status for run in runner.thread.runs()] == ["interrupted"]


def test_the_daily_limit_is_logged_once_and_renews(agent, clock, monkeypatch):
    monkeypatch.setattr(world, "now", clock, raising=False)
    runner = agent("[limits]\ntokens_per_day = 9000", "A new day.", clock="tests.agent.world:now")
    runner.thread.add({"role": "user", "content": "Hi"}, usage={"input_tokens": 8900})
    assert [runner.wake().status for _ in range(2)] == ["limit", "limit"]
    assert kinds(runner).count("error") == 1
    clock.advance(days=1)
    assert runner.wake().reply == "A new day."


def test_a_dry_run_reads_but_changes_nothing(agent):
    tools = 'LAUNCH\n[tools.price]\ncommand = ["echo", "2.10"]\nread_only = true'
    runner = agent(tools, call("price") + LAUNCH + call("memory_note", text="Launched"), "Would launch.")
    runner.thread.feedback("Mind the price")
    report = runner.wake(dry_run=True)
    assert (report.status, len(report.tool_calls), world.launched, kinds(runner)) == ("done", 3, [], ["feedback"])
    assert all(text in world.model.prompts[-1] for text in ("Mind the price", '"queue": 400', "2.10"))
    assert runner.thread.runs() == []
    with runner.memory._view.space.read() as tx:
        assert spent_today(tx, by_agent=True) == report.tokens > 0
    assert "note" not in [hit.kind for hit in runner.memory.recall("Launched")]


def test_a_commands_arguments_stay_text(agent, tmp_path):
    tool = """
[tools.show]
command = ["printf", "[%s]", "{text}", "n={n}"]
arguments = { text = "Anything", n = { type = "integer", default = 1 } }
read_only = true
[tools.slow]
command = ["sleep", "60"]
timeout = 0.1
"""
    text = "$(touch pwned); `id` {n} 'é'"
    runner = agent(tool, call("show", text=text), call("show", text="--help"), call("slow", because="x"), "Ok.")
    runner.wake()
    assert f"[{text}][n=1]" in world.model.prompts[1]
    assert "cannot start with '-'" in world.model.prompts[2]
    assert "sleep was stopped" in world.model.prompts[3]
    assert not (tmp_path / "pwned").exists()


def test_a_server_by_command_runs_in_the_files_folder_and_only_its_changes_are_decisions(agent, tmp_path):
    server = f'[tools.cloud]\nmcp = {json.dumps([sys.executable, world.__file__])}\nread_only = ["price"]\n'
    runner = agent(server, call("price"), call("wipe", disk="d1", because="full"), "Done.")
    assert runner.wake().reply == "Done."
    assert "2.10" in world.model.prompts[-1]
    assert (tmp_path / "d1").read_text() == "wiped"
    assert [decision.what for decision in runner.thread.decisions()] == ['wipe(disk="d1")']


def test_an_approved_calls_result_is_kept_when_the_provider_reuses_call_ids(agent):
    launch, search = ([ai.ToolCallPart(name, {"host": "h-2"}, "call_0")] for name in ("launch", "memory_search"))
    runner = agent("LAUNCH\napproval = true\n[limits]\nmodel_calls = 1", launch, search, "Done.")
    [asked] = runner.wake().approvals
    runner.chat("Look it up")
    runner.memory.approve(asked.id)
    runner.wake()
    assert "h-2 is booting" in world.model.prompts[-1]


def test_it_finds_its_store_where_the_commands_do(agent, tmp_path):
    (tmp_path / "hitherto.toml").write_text('store = "shared.db"\nspace = "team"')
    assert agent('space = "fleet"').memory.space_name == "fleet"
    assert (tmp_path / "shared.db").exists()


def test_a_missing_extra_is_named_before_anything_is_stored(agent, monkeypatch):
    runner = agent("")
    monkeypatch.setitem(sys.modules, "pydantic_ai", None)
    with pytest.raises(MissingExtra, match=r"hitherto\[llm\]"):
        runner.wake()
    assert runner.thread.runs() == []


def test_a_hung_observer_is_abandoned_at_the_time_limit(agent, monkeypatch):
    monkeypatch.setattr(world, "look", world.release.wait)
    report = agent("[limits]\nseconds = 0.05").wake()
    assert (report.status, report.error) == ("failed", "the observer failed: it did not return within limits.seconds")
