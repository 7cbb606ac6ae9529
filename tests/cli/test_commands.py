"""The command, as a shell script would use it."""

import io
import json
import sys
from datetime import timedelta
from pathlib import Path

import pytest

from hitherto.cli import main
from tests.support import wire
from tests.support.scripted import assistant, chatter, user

MESSAGES = [user("Où est Zoë?\u2028 [bold]Now[/bold]"), assistant("在北京")]
LINES = "\n".join(json.dumps(message, ensure_ascii=False) for message in MESSAGES)


@pytest.fixture
def hitherto(capsys, monkeypatch, tmp_path):
    """Runs the command in a scratch folder, and returns what it printed. `fails` expects one line of error."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, stdin="", fails=False):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        with pytest.raises(SystemExit) as exit_:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert (exit_.value.code, len(err.splitlines())) == ((1, 1) if fails else (0, 0)), err
        return err if fails else out

    return run


def test_a_script_gives_an_agent_memory(hitherto, store, monkeypatch):
    monkeypatch.setenv("HITHERTO_STORE", store)
    hitherto("remember", "The backup key is kept in the blue safe.")
    hitherto("core", "write", "Tone", stdin="Be warm.\r\n")
    hitherto("feedback", "ops", "Never restart on Fridays", "--standing")
    assert hitherto("add", "ops", stdin=json.dumps([*chatter(40), user("Where is the backup key?")])) == (
        "Added 81 to ops.\n"
    )
    messages = json.loads(hitherto("context", "ops", "--budget", 1500))
    wire.check_openai(messages)
    wire.check_responses(json.loads(hitherto("context", "ops", "--budget", 1500, "--format", "responses")))
    wire.check_anthropic(json.loads(hitherto("context", "ops", "--budget", 1500, "--format", "anthropic")))
    assert "Never restart on Fridays" in messages[0]["content"]
    assert "blue safe" in messages[-1]["content"]
    assert "of 1,500 tokens" in hitherto("context", "ops", "--budget", 1500, "--explain")
    bill = json.loads(hitherto("context", "ops", "--budget", 1500, "--explain", "--json"))
    summary = next(each["source_id"] for each in bill["included"] if each["tier"] == "summary")
    assert "Ticket T0 is about" in hitherto("show", summary)

    hitherto("add", "ops", stdin=json.dumps({"choices": [{"message": assistant("In the safe.")}]}))
    assert "In the safe." in hitherto("log", "ops", "--limit", 1)
    assert "In the safe." in hitherto("threads")
    assert "blue safe" in hitherto("brief", "backup key")
    assert hitherto("check") == "No problems found.\n"


@pytest.mark.parametrize(
    "content",
    [
        LINES,
        "\ufeff" + LINES.replace("\n", "\r\n\r\n") + "\r\n",
        json.dumps(MESSAGES, indent=2),
        json.dumps({"model": "m", "messages": MESSAGES}),
    ],
)
def test_a_file_gives_the_same_messages_however_it_was_saved(hitherto, content):
    Path("in.json").write_bytes(content.encode())
    hitherto("add", "t", "in.json")
    assert [entry["message"] for entry in json.loads(hitherto("log", "t", "--json"))] == MESSAGES
    assert "[bold]Now[/bold]" in hitherto("log", "t")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (LINES.encode() + b'\n{"role": "us', "in.json, line 3"),
        (LINES.encode() + b'\n\n{"content": "x"}', "line 4, message 3: a message's role"),
        (b'{"role": "user", "content": "caf\xe9"}', "not UTF-8"),
        (b"[" * 100_000, "too deep"),
        (b"\n", "no messages"),
    ],
)
def test_a_bad_file_is_refused_with_its_line_and_nothing_is_added(hitherto, content, cause):
    Path("in.json").write_bytes(content)
    assert cause in hitherto("add", "t", "in.json", fails=True)
    assert json.loads(hitherto("threads", "--json")) == []


@pytest.mark.parametrize("command", ["threads", "log t", "recall x", "brief x", "context t", "check", "core show"])
def test_reading_never_creates_a_store(hitherto, command):
    assert "no store at typo.db" in hitherto(*command.split(), "--store", "typo.db", fails=True)
    assert list(Path().iterdir()) == []


def test_mistyped_names_say_where_to_look(hitherto):
    hitherto("add", "ops", stdin=LINES)
    assert "hitherto threads" in hitherto("context", "opps", fails=True)
    assert "hitherto spaces" in hitherto("threads", "--space", "nobody", fails=True)


def test_flags_outrank_the_environment_and_that_the_config_file(hitherto, monkeypatch):
    Path("hitherto.toml").write_bytes(b'\xef\xbb\xbfstore = "mine.db"\r\nspace = "file"\r\n')
    hitherto("remember", "one")
    monkeypatch.setenv("HITHERTO_SPACE", "environment")
    hitherto("remember", "two")
    hitherto("remember", "three", "--space", "flag")
    assert json.loads(hitherto("spaces", "--json", "--store", "mine.db")) == ["environment", "file", "flag"]
    Path("hitherto.toml").write_text('stor = "mine.db"')
    assert "hitherto.toml: stor" in hitherto("spaces", fails=True)


def test_decisions_and_rules_are_listed_and_closed(hitherto, store, thread, monkeypatch):
    monkeypatch.setenv("HITHERTO_STORE", store)
    with thread.run() as run:
        run.context(instructions="You run a fleet.")
        decision = run.decide("Launch 2", because="queue at 412", check_after=timedelta(days=36_000))
    assert "queue at 412" in hitherto("decisions", "--open")
    assert "You run a fleet." in hitherto("show", run.id)
    hitherto("resolve", decision.id, "--missed")
    assert [each["status"] for each in json.loads(hitherto("decisions", "main", "--json"))] == ["missed"]
    hitherto("rules", "add", "Be brief")
    [rule] = json.loads(hitherto("rules", "--json"))
    hitherto("rules", "revoke", rule["id"])
    assert hitherto("rules") == "No standing instructions.\n"


def test_core_is_edited_in_the_editor_and_a_refused_edit_is_not_lost(hitherto, monkeypatch):
    def editor_appends(text):
        Path("editor.py").write_text(f"import sys; open(sys.argv[1], 'a').write({text!r})")
        monkeypatch.setenv("VISUAL", f"{sys.executable} editor.py")

    editor_appends("Be warm.\n")
    hitherto("core", "edit")
    editor_appends("x" * 11_000)
    draft = Path(hitherto("core", "edit", fails=True).split()[-1])
    assert draft.read_text().endswith("xxx")
    draft.unlink()
    assert hitherto("core", "show") == "## Notes\n\nBe warm.\n"
    assert "Be warm." in hitherto("core", "history")
