import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_assistant_keeps_each_persons_latest_preference(tmp_path, capsys):
    runpy.run_path(EXAMPLES / "assistant" / "assistant.py")["main"](tmp_path / "assistant.db")
    booked = [line.split()[-2] for line in capsys.readouterr().out.splitlines() if "Booked" in line]
    assert booked == ["vegetarian", "pescatarian", "halal"]


def test_the_coding_agent_keeps_the_invariant_and_fails_only_once(tmp_path, capsys):
    runpy.run_path(EXAMPLES / "coding" / "coding.py")["main"](tmp_path)
    *tasks, lesson = capsys.readouterr().out.splitlines()
    assert ["failed" in task for task in tasks] == [True, False, False]
    assert "won 0.0" not in lesson
    assert "lost 0.0" in lesson


def test_the_demo_wakes_up_to_its_rule_a_due_decision_and_an_old_incident(tmp_path):
    demo = [sys.executable, EXAMPLES / "fleet" / "demo.py"]
    shown = subprocess.check_output(demo, cwd=tmp_path, env=os.environ | {"COLUMNS": "120"}, text=True)
    story, prompt = shown.split("A new process wakes up")
    assert "scripted" in story
    assert "Never launch in eu-3" in prompt.partition("</mem:rules>")[0]
    assert "Because: demand fell" in prompt.partition("<mem:due>")[2]
    first_failure = re.search(r"(h-\d+) failed to boot", story)[1]
    assert f"{first_failure} would not boot" in prompt.partition("</mem:summary>")[2]
    assert shown.rstrip().endswith("hitherto serve --store .demo/fleet.db")
