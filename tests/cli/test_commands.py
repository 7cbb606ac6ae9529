"""The command, as a shell script would use it."""

import io
import json
import sys
from datetime import timedelta
from pathlib import Path

import pytest
import typer.main

from hitherto.cli import app_for, main
from tests.support import wire
from tests.support.scripted import assistant, chatter, user

MESSAGES = [user("Où est Zoë?\u2028 [bold]Now[/bold]"), assistant("在北京")]
LINES = "\n".join(json.dumps(message, ensure_ascii=False) for message in MESSAGES)


@pytest.fixture
def hitherto(capsys, monkeypatch, tmp_path):
    """Runs the command in a scratch folder, and returns what it printed. `fails` expects one line of error."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, stdin="", fails=False, status=1):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        with pytest.raises(SystemExit) as exit_:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert (exit_.value.code, len(err.splitlines())) == ((status, 1) if fails else (0, 0)), err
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

    reply = {"choices": [{"message": assistant("In the safe.")}], "usage": {"prompt_tokens": 1234}}
    hitherto("add", "ops", stdin=json.dumps(reply))
    assert json.loads(hitherto("stats", "--json"))["days"][-1]["spend"]["agent"]["input_tokens"] == 1234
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
        (b'{"error": {"message": "Incorrect API key"}}', "a provider's error, not its reply: Incorrect API key"),
    ],
)
def test_a_bad_file_is_refused_with_its_line_and_nothing_is_added(hitherto, content, cause):
    Path("in.json").write_bytes(content)
    assert cause in hitherto("add", "t", "in.json", fails=True)
    assert json.loads(hitherto("threads", "--json")) == []


@pytest.mark.parametrize(
    "command", ["threads", "log t", "recall x", "brief x", "context t", "check", "core", "settings"]
)
def test_reading_never_creates_a_store(hitherto, command):
    assert "no store at typo.db" in hitherto(*command.split(), "--store", "typo.db", fails=True)
    assert list(Path().iterdir()) == []


def test_mistyped_names_say_where_to_look(hitherto):
    hitherto("add", "ops", stdin=LINES)
    assert "did you mean 'ops'? `hitherto threads`" in hitherto("context", "opps", fails=True)
    assert hitherto("spaces", "--space", "nobody") == "default\n"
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
    assert "queue at 412" in hitherto("decisions", "--status", "open")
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


def test_an_editor_that_is_missing_or_does_not_wait_is_explained(hitherto, monkeypatch):
    monkeypatch.setenv("VISUAL", "true")
    assert "must wait" in hitherto("core", "edit")
    monkeypatch.setenv("VISUAL", "no-such-editor")
    error = hitherto("core", "edit", fails=True)
    Path(error.split()[-1]).unlink()
    assert "'no-such-editor' could not be started" in error


def test_a_failed_command_earlier_in_a_pipe_does_not_remove_a_section(hitherto):
    hitherto("core", "write", "Tone", "Be warm.")
    assert "standard input is empty" in hitherto("core", "write", "Tone", stdin="\n", fails=True)
    assert "Be warm." in hitherto("core")
    hitherto("core", "write", "Tone", "")
    assert "Be warm." not in hitherto("core")


def test_a_negative_number_is_a_value_and_a_mistyped_flag_is_not(hitherto):
    hitherto("facts", "set", "freezer", "celsius", "-18")
    assert "--pinned" in hitherto("facts", "set", "freezer", "celsius", "--pined", fails=True, status=2)
    assert hitherto("facts", "get", "freezer", "celsius") == "-18\n"


def test_beside_an_agent_its_store_and_space_are_the_ones_meant(hitherto):
    Path("hitherto.toml").write_text('store = "other.db"')
    hitherto("init", "--store", "garden.db", "--space", "north", "--model", "ollama:qwen3")
    hitherto("feedback", "disk", "Water less.")
    assert hitherto("threads", "--store", "garden.db", "--space", "north", "--json") == '[\n  "disk"\n]\n'
    assert 'model = "ollama:qwen3"' in Path("agent.toml").read_text()


@pytest.mark.parametrize(
    ("command", "status", "way_out"),
    [
        (["--store", "a.db", "threads"], 2, "go after the command"),
        (["chat", "Why did you do that?"], 1, "use --message"),
        (["remember", "x", "--store", ""], 1, "--store is blank"),
        (["add", "t", "missing.json"], 1, "missing.json: No such file"),
    ],
)
def test_a_common_slip_is_answered_with_the_way_out(hitherto, command, status, way_out):
    assert way_out in hitherto(*command, fails=True, status=status)


def test_stored_text_cannot_drive_a_terminal(hitherto, monkeypatch):
    text = "[red]a[/red] :smile: \x1b]0;title\x07 \x9b2J \u202egnp.exe"
    hitherto("add", "t", stdin=json.dumps(user(text)))
    [entry] = json.loads(as_json := hitherto("log", "t", "--json"))
    assert hitherto("show", entry["id"]) == f"{text}\n"
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "dumb")
    for shown in (as_json, hitherto("log", "t"), hitherto("show", entry["id"]), hitherto("recall", "title")):
        assert "[red]a[/red]" in shown and ":smile:" in shown and not set(shown) & set("\x1b\x07\x9b\u202e")
    assert entry["text"] == text


def test_every_command_takes_a_store_and_a_space():
    def lacking(command):
        if hasattr(command, "commands"):
            return [name for each in command.commands.values() for name in lacking(each)]
        return (
            [] if {"--store", "--space"} <= {flag for each in command.params for flag in each.opts} else [command.name]
        )

    assert lacking(typer.main.get_command(app_for())) == []
