"""The commands, and the worker as a process that can be killed."""

import json

import pytest

from hitherto import Memory
from hitherto.cli import main
from tests.learning.helpers import ask
from tests.support.processes import child
from tests.support.scripted import calls, result


@pytest.fixture
def hitherto(capsys, sqlite_store):
    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as exit_:
            main([*map(str, arguments), "--store", sqlite_store])
        out, err = capsys.readouterr()
        assert exit_.value.code == status, err
        return err if status else out

    return run


def succeed(memory):
    run, _ = ask(memory, "Cancel my flight", calls("a", name="cancel"), result("a", "done"))
    run.outcome(1)
    return run


def test_facts_are_set_read_back_and_erased(hitherto):
    hitherto("facts", "set", "freezer", "degrees", "-18", "--valid-from", "2020-01-01")
    hitherto("facts", "set", "freezer", "degrees", "-20")
    assert hitherto("facts", "get", "Freezer", "degrees", "--as-of", "2020-06-01") == "-18\n"
    assert [each["value"] for each in json.loads(hitherto("facts", "history", "--json"))] == ["-18", "-20"]
    hitherto("facts", "retract", "freezer", "degrees")
    assert "has no 'degrees'" in hitherto("facts", "get", "freezer", "degrees", status=1)
    assert "facts: 3" in hitherto("erase", "--matching", "FREEZER", "--dry-run")
    assert "freezer" not in hitherto("erase", "--matching", "freezer").lower()
    assert hitherto("facts", "history") == "No facts.\n"


def test_a_lesson_is_judged_and_a_pass_is_approved_and_undone(hitherto, sqlite_store):
    hitherto("lessons", "add", "Check the fare, then cancel.", "--when", "Cancel my flight")
    assert "needs_approval=true" in hitherto("settings", "needs_approval=True", "retention_days=")
    assert "from 1 to 36,500" in hitherto("settings", "retention_days=soon", status=1)
    with Memory(sqlite_store) as memory:
        run = succeed(memory)
    hitherto("outcome", run.id, "-0.5", "--source", "check")
    assert "accepted, corrected, ignored" in hitherto("outcome", run.id, "good", status=1)
    assert json.loads(hitherto("lessons", "list", "--json"))[0]["losses"] == 0.25
    assert "+ 1. cancel({})" in hitherto("consolidate", "--dry-run")
    pending = json.loads(hitherto("consolidate", "--json"))["id"]
    assert f"Changeset {pending} waits for approval" in hitherto("stats")
    hitherto("changesets", "approve", pending)
    assert "cancel({})" in hitherto("lessons", "list")
    hitherto("undo", pending)
    assert "cancel({})" not in hitherto("lessons", "list")


def test_the_worker_does_every_space_once(hitherto, sqlite_store):
    with Memory(sqlite_store) as memory:
        for name in ("ana", "bo"):
            succeed(memory.space(name))
    assert [line.partition(":")[0] for line in hitherto("worker", "--once").splitlines()] == ["ana", "bo"]
    assert hitherto("worker", "--once") == ""


def test_a_worker_killed_in_the_middle_of_its_write_loses_nothing(memory, store):
    succeed(memory)
    code = """
        from hitherto.consolidation import changesets
        changesets.close = lambda *_, **__: print("writing") or sys.stdin.read()
        Memory(sys.argv[1]).tend()
    """
    with child(code, store) as worker:
        assert worker.stdout.readline() == "writing\n"
    done = memory.tend()
    assert not done.busy and [change.action for change in done.consolidation.changes] == ["added"]
    assert len(memory.lessons.list()) == len(memory.changesets.list()) == 1
