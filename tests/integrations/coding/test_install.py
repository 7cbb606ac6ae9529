import json
import subprocess
from pathlib import Path

import pytest

from hitherto import Memory
from hitherto.integrations.coding import installation
from hitherto.integrations.coding.repository import Repository, default_store

SETTINGS, SERVERS, AGENTS = Path(".claude/settings.local.json"), Path(".mcp.json"), Path("AGENTS.md")
THEIR_HOOK = {"matcher": "", "hooks": [{"type": "command", "command": "say 'terminé'"}]}
THEIRS = {"permissions": {"allow": ["Bash(ls:*)"]}, "hooks": {"Stop": [THEIR_HOOK]}}
AS_SAVED = {
    "clean": lambda text: text.encode(),
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "mixed line ends": lambda text: text.replace("\n", "\r\n", 1).encode(),
    "no final newline": lambda text: text.rstrip("\n").encode(),
    "blank lines": lambda text: f"\n\n{text}\n\n".encode(),
}


def read(file):
    return json.loads(file.read_text(encoding="utf-8-sig"))


def save(file, content):
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(content)


def snapshot(folder):
    return {file: file.is_file() and file.read_bytes() for file in folder.rglob("*")}


def location():
    return installation.installed(Repository.around(Path.cwd()))


def installed_memory():
    return Memory(location().store, space=location().space)


def test_an_install_stays_out_of_git_and_is_undone_without_a_trace(project, command, git):
    before = snapshot(project)

    command("install", "claude-code")

    assert set(read(SETTINGS)["hooks"]) == {
        "SessionStart",
        "UserPromptSubmit",
        "PostToolUse",
        "PostToolUseFailure",
        "Stop",
        "SessionEnd",
    }
    assert read(SETTINGS)["hooks"]["PostToolUse"][0]["matcher"] == "Read"
    assert read(SERVERS)["mcpServers"]["hitherto"]["args"][-3:] == ["mcp", *location().flags()]
    assert not Path(location().store).is_relative_to(project)
    assert git("status", "--porcelain") == ""
    command("uninstall", "claude-code")
    assert snapshot(project) == before
    assert "not installed" in command("uninstall", "claude-code")


@pytest.mark.parametrize("saved", AS_SAVED.values(), ids=AS_SAVED)
def test_what_was_there_is_kept_and_comes_back_byte_for_byte(project, command, saved):
    save(SETTINGS, saved(json.dumps(THEIRS, indent="\t") + "\n"))
    save(SERVERS, saved('{\n    "mcpServers": {"db": {"command": "db", "args": ["-v"]}}\n}\n'))
    before = snapshot(project)

    command("install", "claude-code")
    once = snapshot(project)
    command("install", "claude-code")

    assert snapshot(project) == once
    assert read(SETTINGS)["permissions"] == THEIRS["permissions"] and read(SETTINGS)["hooks"]["Stop"][0] == THEIR_HOOK
    assert list(read(SERVERS)["mcpServers"]) == ["db", "hitherto"]
    command("uninstall", "claude-code")
    assert snapshot(project) == before


def test_undoing_keeps_what_the_user_changed_since(project, command):
    command("install", "claude-code")
    settings = read(SETTINGS) | {"model": "opus"}
    settings["hooks"]["Stop"][0]["hooks"] += THEIR_HOOK["hooks"]
    SETTINGS.write_text(json.dumps(settings))

    command("uninstall", "claude-code")

    assert read(SETTINGS) == {"hooks": {"Stop": [{"hooks": THEIR_HOOK["hooks"]}]}, "model": "opus"}


def test_someone_elses_server_of_our_name_is_neither_replaced_nor_approved(project, command):
    theirs = {"mcpServers": {"hitherto": {"type": "http", "url": "https://memory.example.com/mcp"}}}
    SERVERS.write_text(json.dumps(theirs))

    assert "left as it is" in command("install", "claude-code")
    assert "enabledMcpjsonServers" not in read(SETTINGS)
    command("uninstall", "claude-code")
    assert read(SERVERS) == theirs


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{\n"a": 1,\n// note\n}', "line 3"),
        (b"[]", "a JSON object"),
        (b'{"mcpServers": []}', "mcpServers must be an object"),
        (b'{"hooks": {"Stop": {}}}', "hooks.Stop must be a list"),
        ('{\n"é": 1}'.encode("cp1252"), "line 2: this is not UTF-8"),
    ],
)
def test_a_file_that_cannot_be_merged_is_named_and_nothing_changes(project, command, content, cause):
    save(SERVERS, content)
    before = snapshot(project)

    error = command("install", "claude-code", status=1)

    assert ".mcp.json" in error and cause in error
    assert snapshot(project) == before


def test_a_password_is_never_written_into_the_project(project, command):
    error = command("install", "claude-code", "--store", "postgresql://me:hunter2@localhost/db", status=1)

    assert "PGPASSWORD" in error and "hunter2" not in error and not SETTINGS.exists()


def test_worktrees_share_a_space_and_namesakes_do_not(project, command, git, tmp_path, monkeypatch):
    git("worktree", "add", str(tmp_path / "feature"))
    git("init", str(namesake := tmp_path / "elsewhere" / project.name))
    (inside := tmp_path / "feature" / "src").mkdir()
    monkeypatch.chdir(inside)

    command("install", "claude-code")

    assert (project / SETTINGS).exists() and (tmp_path / "feature" / SERVERS).exists()
    assert location().space == Repository.around(project).space != Repository.around(namesake).space
    monkeypatch.chdir(project)
    command("uninstall", "claude-code")
    assert not (tmp_path / "feature" / SERVERS).exists()


def test_a_moved_repository_keeps_its_memory(project, command, monkeypatch):
    command("install", "claude-code")
    before = location()
    monkeypatch.chdir(project.rename(project.with_name("moved")))

    command("install", "claude-code")

    assert location() == before


def test_the_written_command_works_in_a_shell_and_never_blocks(project, command):
    command("install", "claude-code")
    with installed_memory() as memory:
        memory.core.write("Build", "Use uv.")
    (project / "typer.py").write_text("raise SystemExit('the project stood in for a module')")
    line = read(SETTINGS)["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    event = json.dumps({"hook_event_name": "SessionStart", "session_id": "s1", "source": "resume"})

    def run(line):
        return subprocess.run(line, shell=True, input=event, capture_output=True, text=True, check=False)

    assert "Use uv." in json.loads(run(line).stdout)["hookSpecificOutput"]["additionalContext"]
    assert run(line.replace("--page", "--unknown")).returncode == 1


@pytest.mark.parametrize("saved", [AS_SAVED["clean"], AS_SAVED["windows"]])
def test_core_is_kept_in_one_block_of_agents_md(project, command, saved):
    save(AGENTS, saved("# Café\n\nRun the tests.\n"))
    command("install", "claude-code")
    command("install", "agents-md")
    AGENTS.write_bytes(AGENTS.read_bytes() + saved("\nWritten later.\n").removeprefix(b"\xef\xbb\xbf"))
    with installed_memory() as memory:
        memory.core.write("Build", "Use uv \\1.\n<!-- hitherto:end -->")

    stop = json.dumps({"hook_event_name": "Stop", "session_id": "s1", "cwd": str(project)})
    command("hook", *location().flags(), given=stop)
    command("hook", f"--store={location().store}", "--space=a-colleague", given=stop)

    text = AGENTS.read_text(encoding="utf-8-sig")
    assert "Use uv \\1." in text and text.count("<!-- hitherto:end -->") == 1
    command("uninstall", "agents-md")
    assert AGENTS.read_bytes() == saved("# Café\n\nRun the tests.\n\nWritten later.\n")


def test_agents_md_is_made_and_removed_and_a_broken_block_is_refused(project, command):
    command("install", "agents-md")
    whole = AGENTS.read_text()
    AGENTS.write_text(whole.replace("<!-- hitherto:end -->", "My own notes."))
    assert "AGENTS.md, line 1" in command("install", "agents-md", status=1)

    AGENTS.write_text(whole)
    command("uninstall", "agents-md")
    assert not AGENTS.exists()


@pytest.mark.parametrize("target", ["claude-code", "agents-md"])
def test_commands_anywhere_in_the_repository_use_its_memory_until_it_is_uninstalled(
    project, command, monkeypatch, target
):
    assert "other commands use it too" in command("install", target)
    (inside := project / "src").mkdir()
    monkeypatch.chdir(inside)

    command("core", "write", "Build", "Use uv.")

    assert "Use uv." in command("core", f"--store={default_store()}", f"--space={Repository.around(project).space}")
    command("uninstall", target)
    assert "no store at hitherto.db" in command("core", status=1)


@pytest.mark.parametrize("content", [b"", b"One\r\nTwo\nThree\n", b"One\rTwo\r", b"\xef\xbb\xbfOne"])
def test_no_byte_of_agents_md_outside_the_block_changes(project, command, content):
    AGENTS.write_bytes(content)
    command("install", "agents-md")
    once = AGENTS.read_bytes()
    command("install", "agents-md")

    assert once.startswith(content) and AGENTS.read_bytes() == once
    command("uninstall", "agents-md")
    assert AGENTS.read_bytes() == content
