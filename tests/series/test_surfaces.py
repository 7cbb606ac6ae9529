"""Series in the command, over HTTP, in the inspector's plot, and in the runner."""

import json
from datetime import timedelta

import pytest
from fastapi.testclient import TestClient

from hitherto import InvalidInput, Memory, Point, Range
from hitherto.agent import Runner
from hitherto.cli import main
from hitherto.server import Keys, create_app
from hitherto.server.inspector.plots import plot
from tests.agent import world
from tests.agent.conftest import HEAD
from tests.agent.support import Playback
from tests.series.watching import queues, watched


@pytest.fixture
def watching(sqlite_store, clock):
    with Memory(sqlite_store, clock=clock) as memory:
        watched(memory, clock, [*queues(47), {"queue": 167}])
        yield memory


def test_the_command_lists_prints_and_suggests(watching, sqlite_store, capsys):
    def run(*words):
        with pytest.raises(SystemExit):
            main(["series", *words, "--store", sqlite_store])
        return "".join(capsys.readouterr())

    assert "167 (unusual)  17 to 23" in run("--unusual")
    assert [point["count"] for point in json.loads(run("queue", "--every", "2h", "--json"))] == [12, 24, 12]
    assert run("queue").splitlines()[-1].split() == ["2026-03-02", "12:55", "167"]
    assert "did you mean queue?" in run("queu") and "need a path" in run("--every", "day")


def test_the_routes(watching):
    key = Keys(watching).create("test", "reader", spaces=["default"])[1]
    api = TestClient(
        create_app(watching), "http://127.0.0.1/v1/spaces/default", headers={"Authorization": f"Bearer {key}"}
    )
    assert api.get("/series", params={"path": "queue", "every": "all"}).json()["items"][0]["high"] == 167
    assert api.get("/series", params={"path": "queue", "every": "often"}).is_client_error
    assert api.get("/numbers").json()["items"][0]["outside"]
    with watching.thread("main").run() as run:
        assert api.get(f"/runs/{run.id}/unusual").json()["items"][0]["usual"] == {"low": 17, "high": 23}
        reason = api.get(f"/runs/{run.id}/reason_to_wake", params={"when": ["queue > 100", "queue < 0"]}).json()
    assert reason["reason"].startswith("`queue > 100` is now true and a number has jumped")


def test_the_inspector_plots_a_series_and_marks_the_decisions(watching):
    with watching.thread("main").run() as run:
        decision = run.decide("Add <b>runners</b>", "The queue is long")
    client = TestClient(create_app(watching), "http://127.0.0.1", headers={"Origin": "http://127.0.0.1"})
    client.post(
        "/login", data={"key": Keys(watching).create("test", "reader", spaces=["default"])[1]}, follow_redirects=False
    )
    assert "/series/plot?space=default&amp;path=queue&amp;thread=main" in client.get("/series").text
    page = client.get("/series/plot", params={"path": "queue", "thread": "main", "days": 1}).text
    assert f'href="#decision-{decision.id}"' in page and 'class="readings" d="M' in page and "<b>runners" not in page
    assert client.get("/series/plot", params={"path": "other", "thread": "main"}).status_code == 404


def test_a_plot_holds_its_points_and_breaks_where_there_are_none(clock):
    hours = [0, 1, 2, 20, 21, 22]
    points = [Point(clock.now + timedelta(hours=n), 5, -3, 167, 5, 10, 2, None) for n in hours]
    drawn = plot(points, clock.now, clock.now + timedelta(days=1), Range(0, 9))
    assert drawn.bottom <= -3 and drawn.top >= 167 and [len(each) for each in drawn.stretches] == [3, 3]


def test_the_runner_sleeps_through_wobble_only_if_asked_to(tmp_path, monkeypatch):
    def runner(table, thread):
        (tmp_path / "agent.toml").write_text(HEAD + table)
        return Runner(tmp_path / "agent.toml", thread=thread)

    def statuses(table, thread):
        monkeypatch.setattr(world, "model", Playback(*["Seen."] * 4))
        with runner(table, thread) as agent:
            return [monkeypatch.setattr(world, "seen", {"queue": n}) or agent.wake().status for n in (99, 98, 100, 101)]

    assert statuses("", "always") == ["done"] * 4
    assert statuses('[wake]\nwhen = ["queue > 100"]', "seldom") == ["done", "idle", "idle", "done"]
    assert "You were woken because `queue > 100` is now true." in world.model.prompts[-1]
    with pytest.raises(InvalidInput, match=r"wake\.when\[1\]: 'queue is long' is not a condition"):
        runner('[wake]\nwhen = ["queue is long"]', "wrong")
    with pytest.raises(InvalidInput, match=r"wake\.longest_sleep: must be a length of time"):
        runner('[wake]\nlongest_sleep = "a while"', "wrong")
