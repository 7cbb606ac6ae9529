"""Anthropic's memory tool, through the official client."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from anthropic import Anthropic, AsyncAnthropic
from anthropic.lib.tools import ToolError

from hitherto.integrations.anthropic import AsyncHithertoMemoryTool, HithertoMemoryTool
from tests.recall.embedders import Hashed
from tests.support.scripted import user

NOTES = "/memories/people/ana.md"


@pytest.fixture
def run(memory):
    tool = HithertoMemoryTool(memory)
    return lambda command, **arguments: tool.call({"command": command, **arguments})


def test_the_files_are_documents_that_prompts_draw_on(memory, run):
    assert run("view", path="/memories").endswith("deep:\n0B\t/memories")
    run("create", path=NOTES, file_text="# Ana\nDrinks coffee.\n")
    run("str_replace", path=NOTES, old_str="coffee", new_str="green tea")
    run("insert", path=NOTES, insert_line=2, insert_text="Lives in Oslo.\n")
    run("create", path="/memories/a/b/c/empty", file_text="")

    assert memory.documents.get(NOTES[1:]).text == "# Ana\nDrinks green tea.\nLives in Oslo.\n"
    assert run("view", path=NOTES, view_range=[2, -1]).endswith(":\n     2\tDrinks green tea.\n     3\tLives in Oslo.")
    assert run("view", path="/memories/").split("\n")[2:] == [
        "39B\t/memories",
        "0B\t/memories/a/",
        "0B\t/memories/a/b/",
        "39B\t/memories/people/",
        f"39B\t{NOTES}",
    ]
    run("rename", old_path="/memories/people", new_path="/memories/friends")
    assert "[memories/friends/ana.md] Ana\n  Drinks green tea." in memory.brief("What tea does Ana drink?")
    run("delete", path="/memories/friends")
    assert memory.brief("What tea does Ana drink?") == "" and memory.check() == []


@pytest.mark.parametrize(
    ("command", "arguments", "cause"),
    [
        ("view", {"path": "/memories/../policy"}, "must be in /memories"),
        ("view", {"path": "/memories-old/a"}, "must be in /memories"),
        ("create", {"path": "/memories/%2e%2e/policy", "file_text": "x"}, "must be in /memories"),
        ("view", {"path": "/memories/shared.md"}, "does not exist"),
        ("view", {"path": NOTES, "view_range": [9, 12]}, "from 1 to 2"),
        ("create", {"path": NOTES, "file_text": "x"}, "already exists"),
        ("create", {"path": f"{NOTES}/below", "file_text": "x"}, "is a file"),
        ("create", {"path": "/memories/a\nb", "file_text": "x"}, "control characters"),
        ("create", {"path": "/memories/new"}, "file_text: Field required"),
        ("str_replace", {"path": NOTES, "old_str": "tea", "new_str": "x"}, "2 times"),
        ("str_replace", {"path": NOTES, "old_str": "milk", "new_str": "x"}, "is not in"),
        ("insert", {"path": NOTES, "insert_line": 3, "insert_text": "x"}, "from 0 to 2"),
        ("rename", {"old_path": "/memories/people", "new_path": "/memories/people/old"}, "into itself"),
        ("delete", {"path": "/memories"}, "cannot be deleted"),
        ("format", {}, "must be one of"),
    ],
)
def test_a_mistake_is_explained_and_changes_nothing(open_memory, command, arguments, cause):
    memory = open_memory(embedder=Hashed())
    memory.space("team").documents.put("memories/shared.md", "Not this space's.")
    memory.configure(reads=["team"])
    before = [memory.documents.put(NOTES[1:], "tea\ntea\n"), memory.documents.put("policy", "No refunds.")]
    with pytest.raises(ToolError, match=cause):
        HithertoMemoryTool(memory).call({"command": command, **arguments})
    assert memory.documents.list() == before


def test_parallel_edits_all_land_and_a_long_file_comes_in_parts(open_memory):
    call = HithertoMemoryTool(memory := open_memory(embedder=Hashed())).call
    call({"command": "create", "path": NOTES, "file_text": ""})
    edits = [{"command": "insert", "path": NOTES, "insert_line": 0, "insert_text": f"{n} " * 1500} for n in range(8)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(call, edits))

    assert sorted(line[0] for line in memory.documents.get(NOTES[1:]).text.splitlines()) == list("01234567")
    assert call({"command": "view", "path": NOTES}).endswith("[3 more lines: ask for them with view_range]")


@pytest.mark.parametrize("is_async", [False, True])
def test_the_tool_runner_drives_it_and_the_log_does_not_keep_old_text_in_recall(memory, thread, is_async):
    commands = [
        {"command": "create", "path": NOTES, "file_text": "Ana drinks coffee."},
        {"command": "view", "path": NOTES},
        {"command": "view", "path": "/etc"},
        {"command": "str_replace", "path": NOTES, "old_str": "coffee", "new_str": "tea"},
    ]
    requests = []

    def reply(request):
        requests.append(json.loads(request.content))
        calls = (
            [{"type": "tool_use", "id": f"t{len(requests)}", "name": "memory", "input": commands.pop(0)}]
            if commands
            else []
        )
        content, stop = calls or [{"type": "text", "text": "Noted."}], "tool_use" if calls else "end_turn"
        said = {
            "id": "m",
            "type": "message",
            "role": "assistant",
            "model": "m",
            "content": content,
            "stop_reason": stop,
        }
        return httpx2.Response(200, json=said | {"usage": {"input_tokens": 1, "output_tokens": 1}})

    client = (AsyncAnthropic if is_async else Anthropic)(
        api_key="none",
        http_client=(httpx2.AsyncClient if is_async else httpx2.Client)(transport=httpx2.MockTransport(reply)),
    )
    tool = (AsyncHithertoMemoryTool if is_async else HithertoMemoryTool)(memory)
    done = client.beta.messages.tool_runner(model="m", max_tokens=9, messages=[user("Hi")], tools=[tool]).until_done()
    assert (asyncio.run(done) if is_async else done).content[0].text == "Noted."

    assert requests[0]["tools"] == [{"type": "memory_20250818", "name": "memory"}]
    assert [each["messages"][-1]["content"][0].get("is_error", False) for each in requests[1:]] == [0, 0, 1, 0]
    thread.add(requests[-1]["messages"])
    found = [hit.text for hit in memory.recall("What does Ana drink?")]
    assert found[0].endswith("Ana drinks tea.") and "coffee" not in str(found)
