"""The guides' programs run as they are printed, with the official client and a scripted server."""

import json
import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from fastapi import FastAPI, Request
from fastapi.testclient import TestClient
from pydantic_ai import models

from hitherto import Memory
from hitherto.cli import main
from hitherto.integrations.coding import repository
from tests.support import manual, wire
from tests.support.serving import serving

GUIDES = Path(__file__).parents[1] / "docs" / "guides"
NAMED_FILE = re.compile(r"^```(?:py|toml)\n# (\w+\.\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
SESSION = re.compile(r'(?<=```console title="Session"\n).*?(?=^```$)', re.MULTILINE | re.DOTALL)


class Model:
    """Makes the calls that it was told to, one a request, and otherwise says that it is done."""

    def __init__(self):
        self.calls, self.prompts = [], []

    async def complete(self, request: Request):
        messages = (await request.json())["messages"]
        wire.check_openai(messages)
        self.prompts.append("\n".join(str(message.get("content")) for message in messages))
        reply = {"role": "assistant", "content": "Done."}
        if self.calls:
            name, arguments = self.calls.pop(0)
            function = {"name": name, "arguments": json.dumps(arguments)}
            call = {"id": f"call_{len(self.prompts)}", "type": "function", "function": function}
            reply = {"role": "assistant", "tool_calls": [call]}
        choice = {"index": 0, "message": reply, "finish_reason": "tool_calls" if "tool_calls" in reply else "stop"}
        return {"id": "r", "object": "chat.completion", "created": 1, "model": "script", "choices": [choice]}


@pytest.fixture
def model(tmp_path, monkeypatch):
    """Also saves every guide's files in a scratch folder, which becomes the current one."""
    monkeypatch.chdir(tmp_path)
    for guide in GUIDES.glob("*.md"):
        for name, text in NAMED_FILE.findall(guide.read_text("utf-8")):
            Path(name).write_text(text, "utf-8")
    scripted, server = Model(), FastAPI()
    server.post("/v1/chat/completions")(scripted.complete)
    with serving(server) as url, models.override_allow_model_requests(True):
        monkeypatch.setenv("OPENAI_BASE_URL", f"{url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "none")
        yield scripted


def hitherto(*arguments):
    with pytest.raises(SystemExit) as ended:
        main(list(arguments))
    return ended.value.code


@pytest.fixture
def check_sessions(monkeypatch, capsys):
    """Runs the commands of a guide's terminal sessions, and compares what they print with what it shows."""
    manual.stop_the_clock(monkeypatch)
    outputs = []

    def replay(session):
        shown = ""
        for command in re.findall(r"^\$ (.*)$", session[0], re.MULTILINE):
            if command.startswith("hitherto approve"):  # A reader copies the id from the output above.
                command = re.findall(r"hitherto approve \d+", outputs[-1])[-1]
            assert hitherto(*shlex.split(command)[1:]) in (0, 3), command  # 3 means that it waits for approval.
            outputs.append(manual.printed(capsys))
            shown += f"$ {command}\n{outputs[-1]}"
        return shown

    return lambda guide: manual.check_or_rewrite(guide, SESSION.sub(replay, guide.read_text("utf-8")))


@pytest.fixture
def keeper(model, tmp_path, monkeypatch):
    """The guide's module, on a disk with 12 GB free and a cache that holds only `pip`."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "keeper", raising=False)
    keeper = __import__("keeper")
    keeper.CACHE, keeper.look = tmp_path / "cache", lambda: {"free_gb": 12}
    (keeper.CACHE / "pip").mkdir(parents=True)
    return keeper


def test_the_timer_session_prints_what_the_guide_shows(model, keeper, check_sessions, monkeypatch):
    monkeypatch.setenv("HITHERTO_MODEL", "openai-chat:script")
    model.calls += [("sizes", {}), ("clear", {"folder": "pip", "because": "12 GB are free"})]
    check_sessions(GUIDES / "timer-agent.md")
    assert not (keeper.CACHE / "pip").exists()


def test_the_coding_session_prints_what_the_guide_shows(check_sessions, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    check_sessions(GUIDES / "coding-agent.md")
    assert Path("hitherto.db").exists()


@pytest.mark.parametrize(
    "wake",
    [lambda: hitherto("run", "--model", "openai-chat:script"), lambda: runpy.run_path("loop.py")],
    ids=["runner", "own loop"],
)
def test_the_disk_keeper_clears_a_folder_only_after_a_yes(model, keeper, wake):
    pip = keeper.CACHE / "pip"
    hitherto("feedback", "disk", "Never clear huggingface.", "--standing")
    model.calls += [("sizes", {}), ("clear", {"folder": "pip", "because": "12 GB are free"})]

    wake()
    wake()
    assert pip.exists() and len(model.prompts) == 2
    assert "Never clear huggingface." in model.prompts[1] and '"pip"' in model.prompts[1]

    with Memory("hitherto.db") as memory:
        [request] = memory.approvals()
        hitherto("approve", str(request.id))
        wake()
        assert [decision.because for decision in memory.thread("disk").decisions()] == ["12 GB are free"]
    assert not pip.exists() and "pip is cleared." in model.prompts[-1]


def test_the_assistant_remembers_each_person_and_forgets_when_asked(model):
    hitherto("core", "write", "Returns", "Within 30 days.", "--space", "shop", "--store", "assistant.db")
    program = runpy.run_path("app.py")

    with program["memory"].sync, TestClient(program["app"], headers={"X-User": "ada"}) as ada:

        def say(chat, text, **more):
            return ada.post(f"/chats/{chat}", json={"text": text, **more}).raise_for_status().json()

        ada.post("/sign-up").raise_for_status()
        first = say("monday", "My sister Mia is getting married in Porto.")
        edited = say("monday", "My sister Mia is getting married in Lisbon.", replaces=first["question"])
        ada.post(f"/rate/{edited['run']}?score=1").raise_for_status()
        say("friday", "Where is my sister getting married?")
        assert [word in model.prompts[-1] for word in ("Lisbon", "30 days", "Porto")] == [True, True, False]

        ben = {"X-User": "ben"}
        ada.post("/chats/friday", json={"text": "Where is my sister getting married?"}, headers=ben).raise_for_status()
        assert "Lisbon" not in model.prompts[-1]

        model.calls.append(("memory_forget", {"text": "Mia"}))
        [request] = say("friday", "Forget about Mia.")["confirm"]
        assert ada.post(f"/confirm/{request['id']}", headers=ben).status_code == 404
        ada.post(f"/confirm/{request['id']}").raise_for_status()
        say("friday", "Where is the wedding?")
        assert "Lisbon" not in model.prompts[-1]

        ada.delete("/account").raise_for_status()
        assert program["memory"].sync.space("user-ada").threads() == []


def test_the_review_is_told_the_repositorys_rules(model, tmp_path, monkeypatch):
    monkeypatch.setattr(repository, "data_folder", lambda: tmp_path / "data")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    Path("agent.toml").unlink()
    subprocess.run(["git", "init", "-q"], check=True)
    subprocess.run(["git", "add", "keeper.py"], check=True)
    hitherto("install", "agents-md")
    hitherto("rules", "add", "Never delete a folder without asking.")

    runpy.run_path("review.py")

    assert "Never delete a folder without asking." in model.prompts[0] and "rmtree" in model.prompts[0]
