"""The fleet example as separate processes with a real model: a kill, feedback, a tool call and a compaction.

It is opt-in, with the same settings as tests/test_local_model.py. To suit a CPU, the prompts are small and
the summaries extractive.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from hitherto import Memory

pytestmark = pytest.mark.local_model

FLEET = Path(__file__).parents[2] / "examples" / "fleet"
SMALL = """budget = 1000
memory_tools = []
memory_model = ""
model_settings = { temperature = 0, max_tokens = 300 }"""
RULE = "Never launch in eu-3."
# Spelled out, since the smallest models otherwise describe a call instead of making it.
LAUNCH = {"name": "launch", "arguments": {"host": "h-10", "because": "we have no machine"}}
ORDER = f"Launch a machine now. Answer only <tool_call>[{json.dumps(LAUNCH)}]</tool_call>"


def test_the_fleet_lives_through_a_kill_feedback_and_a_compaction(tmp_path, monkeypatch):
    shutil.copytree(FLEET, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.json", "*.db*"))
    lines = (tmp_path / "agent.toml").read_text().splitlines()
    kept = "\n".join(line for line in lines if not line.startswith("memory_tools"))
    (tmp_path / "agent.toml").write_text(
        kept.replace("budget = 6000", SMALL).replace("calls = 5", "calls = 2\nseconds = 900")
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OLLAMA_BASE_URL", os.environ["HITHERTO_TEST_LLM_URL"])
    command = [
        sys.executable,
        "-m",
        "hitherto",
        "run",
        "--json",
        "--model",
        f"ollama:{os.environ['HITHERTO_TEST_LLM']}",
    ]

    def start():
        subprocess.run([sys.executable, "market.py"], check=True)
        return subprocess.Popen(command, stdout=subprocess.PIPE)

    def wake():
        print(report := json.loads(start().communicate()[0]))
        assert report["status"] in ("done", "limit")
        return memory.run(report["run_id"])

    with Memory("hitherto.db") as memory:
        thread = memory.thread("fleet")
        thread.feedback(RULE, standing=True)
        with start() as doomed:
            while doomed.poll() is None and not any(memory.run(run.id).prompts() for run in thread.runs()):
                time.sleep(0.2)
            doomed.kill()

        thread.feedback(ORDER)
        told = wake()
        assert thread.runs()[0].status == "interrupted"
        assert "we have no machine" in str(told.prompts()[0])
        [host] = json.loads(Path("market.json").read_text())["booting"]  # Which one is the model's choice.
        assert host in told.decisions()[0].what

        prompts = [str(prompt) for prompt in told.prompts()]
        while "<mem:summary>" not in prompts[-1]:
            thread.feedback("What did you launch, and why?")
            prompts += [str(prompt) for prompt in wake().prompts()]
        print(prompts[-1], thread.summaries())
        assert RULE in prompts[-1]
