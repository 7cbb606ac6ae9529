import pytest

from hitherto.agent import Runner
from tests.agent import world
from tests.agent.support import Playback

HEAD = """
model = { python = "tests.agent.world:model" }
instructions = "Run the fleet."
observe = { python = "tests.agent.world:look", ignore = ["time"] }
"""
LAUNCH = """
[tools.launch]
python = "tests.agent.world:launch"
"""


@pytest.fixture
def agent(tmp_path, monkeypatch):
    """`agent(toml, *replies)` opens a runner whose model gives those replies."""
    monkeypatch.setattr(world, "seen", {"queue": 400, "time": 0})
    monkeypatch.setattr(world, "launched", [])
    opened = []

    def make(toml, *replies, **overrides):
        monkeypatch.setattr(world, "model", Playback(*replies))
        (tmp_path / "agent.toml").write_text(HEAD + toml.replace("LAUNCH", LAUNCH))
        opened.append(Runner(tmp_path / "agent.toml", **overrides))
        return opened[-1]

    yield make
    for runner in opened:
        runner.close()
