import json
import socket
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import count

import pytest

from hitherto.integrations.coding import hooks, verdicts
from tests.support.marks import both_databases

DEPLOY = "We deploy the billing service with the blue-green script, never by hand."
QUESTION = "How do we deploy the billing service?"


class Session:
    """Writes a transcript and fires hooks, as Claude Code does."""

    def __init__(self, memory, clock, folder):
        self.memory, self.clock, self.id, self.calls = memory, clock, str(uuid.uuid4()), count()
        self.path = folder / f"{self.id}.jsonl"
        self.thread = memory.thread(f"claude-code:{self.id}")

    def fire(self, name, page=1, **fields):
        given = {"hook_event_name": name, "session_id": self.id, "transcript_path": str(self.path), **fields}
        event = hooks.Event.read(json.dumps({"cwd": str(self.path.parent)} | given))
        output = json.loads(hooks.answer(self.memory, event, page).to_json(event) or "{}")
        return output.get("hookSpecificOutput", {}).get("additionalContext") or output.get("systemMessage", "")

    def write(self, kind, content=None, **fields):
        self.clock.advance(seconds=1)
        line = {"type": kind, "uuid": str(uuid.uuid4()), "sessionId": self.id, "timestamp": self.clock().isoformat()}
        message = {"message": {"id": str(uuid.uuid4()), "role": kind, "content": content}} if content else {}
        with self.path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(line | message | fields) + "\n")

    def prompt(self, text):
        injected = self.fire("UserPromptSubmit", prompt=text)
        self.write("user", text)
        self.write("attachment", attachment={"type": "hook_additional_context", "content": [injected]})
        return injected

    def use(self, tool, output, is_error=False, **arguments):
        id_ = f"toolu_{next(self.calls)}"
        self.write("assistant", [{"type": "tool_use", "id": id_, "name": tool, "input": arguments}])
        self.write("user", [{"type": "tool_result", "tool_use_id": id_, "content": output, "is_error": is_error}])

    def reply(self, text):
        self.write("assistant", [{"type": "text", "text": text}])
        return self.fire("Stop")

    def outcomes(self):
        return [(e.about_id, e.data["score"]) for e in self.thread.entries() if e.kind == "outcome"]


@pytest.fixture
def start(memory, clock, tmp_path):
    def begin():
        session = Session(memory, clock, tmp_path)
        session.fire("SessionStart", source="startup")
        return session

    return begin


@both_databases
def test_what_one_session_heard_reaches_the_next_once_and_only_on_topic(memory, start):
    memory.configure(recent_conversations=False)
    first = start()
    first.prompt(DEPLOY)
    first.reply("Understood.")
    second = start()

    assert second.prompt("What pizza toppings go with pineapple?") == ""
    assert DEPLOY in second.prompt(QUESTION)
    second.reply("Understood.")
    assert DEPLOY not in second.prompt(QUESTION)
    assert not any(DEPLOY in entry.text for entry in second.thread.entries())


def test_a_sessions_own_words_are_recalled_only_after_a_compaction(start):
    session = start()
    session.prompt(DEPLOY)
    session.reply("Understood.")
    assert session.fire("UserPromptSubmit", prompt=QUESTION) == ""

    session.fire("SessionStart", source="compact")

    assert DEPLOY in session.prompt(QUESTION)


def test_a_change_to_core_reaches_the_next_prompt_once(memory, start):
    memory.core.write("Build", "Use pip.")
    session = start()
    assert session.prompt("Hello") == ""

    memory.core.write("Build", "Use uv.")

    assert "Use uv." in session.prompt("Hello") and session.prompt("Hello") == ""


@pytest.mark.parametrize("line", ["Step {:04} of the build.\n", "{:04}🙂🙂", "word{:04} "])
def test_a_full_core_arrives_whole_within_the_limit_on_output(memory, start, line):
    steps = (memory.core.max_bytes - 20) // len(line.format(0).encode())
    memory.core.write("Build", "".join(line.format(n) for n in range(steps)))
    memory.rules.add("Never push to main. " * 100)
    session = start()

    for source in ("startup", "compact"):
        pages = [session.fire("SessionStart", page, source=source) for page in (1, 2)]

        assert all(len(page.encode("utf-16-le")) // 2 <= 10_000 for page in pages)
        assert "Never push to main." in pages[0]
        assert all(line.format(n).strip() in "".join(pages) for n in range(steps))


def test_more_than_two_pages_says_that_something_is_missing(memory, start):
    for n in range(30):
        memory.rules.add(f"Rule {n}: " + "be careful " * 70)

    page = start().fire("SessionStart", 2, source="startup")

    assert len(page) <= 10_000 and "did not fit" in page


@both_databases
def test_the_transcript_is_taken_in_once_and_file_dumps_stay_out_of_recall(memory, start):
    session = start()
    session.prompt("Fix the parser, please.")
    session.use("Read", "def zanzibar(): return 42", file_path="parser.py")
    session.reply("I fixed the parser.")
    session.prompt("Now the lexer.")
    session.use("Bash", "3 passed in 0.1s", command="pytest")
    with session.path.open("a") as file:
        file.write('{"type": "assistant", "mess')

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(session.fire, ["Stop", "Stop", "SessionEnd"])) == ["", "", ""]

    kinds = [entry.kind for entry in session.thread.entries()]
    assert kinds == ["message"] * 7 + ["outcome"]
    assert not any("zanzibar" in hit.text for hit in memory.recall("zanzibar"))
    assert memory.check() == []


def test_a_turns_last_test_run_is_its_outcome(start):
    session = start()
    session.prompt("Fix the parser.")
    session.use("Bash", "Exit code 1\n2 failed in 0.1s", is_error=True, command="uv run pytest -q")
    session.fire("SessionStart", source="compact")
    session.use("Bash", "2 passed in 0.1s", command="uv run pytest -q")
    session.reply("Fixed.")
    session.prompt("Now the lexer.")
    session.use("Bash", "1 failed, 2 passed in 0.1s", command="pytest 2>&1 | tail -1")
    session.prompt("Stop, and just list the files.")  # An interruption fires no Stop.
    session.use("Bash", "tests", command="ls")
    session.reply("There.")

    fixed, broken, _ = session.thread.runs()
    assert session.outcomes() == [(fixed.id, 1), (broken.id, -1)]


@both_databases
def test_a_run_keeps_what_its_prompt_was_shown(memory, start):
    memory.remember(DEPLOY, at=memory._view.space.now() - timedelta(days=1))
    session = start()
    for prompt in ("Hello", QUESTION):
        session.prompt(prompt)
        session.reply("Right.")

    greeting, asking = (memory.run(run.id).prompts() for run in session.thread.runs())
    assert DEPLOY not in str(greeting[0]) and DEPLOY in str(asking[0])
    assert QUESTION in str(session.thread.context())


def test_the_tests_count_for_the_lesson_that_the_prompt_was_shown(memory, start):
    lesson = memory.lessons.add("Run the migrations before the deploy.", when="Deploying the billing service")
    session = start()
    assert lesson.text in session.prompt("Deploy the billing service")
    session.use("Bash", "2 passed in 0.1s", command="pytest")
    session.reply("Deployed.")

    [judged] = memory.lessons.list()
    assert (lesson.wins, judged.losses) == (0, 0) and judged.wins > 0


def test_reading_a_file_brings_its_edits_from_other_sessions_once(start):
    read = {"tool_name": "Read", "tool_input": {"file_path": "/repo/src/billing.py"}}
    first = start()
    first.prompt("Invoices lose their cents.")
    first.use("Edit", "Updated", file_path="/repo/src/billing.py", old_string="round(x)", new_string="round(x, 2)")
    first.reply("Fixed.")
    second = start()

    assert first.fire("PostToolUse", **read) == second.fire("PostToolUse", **read, agent_id="a1") == ""
    assert second.fire("PostToolUse", tool_name="Read", tool_input={"file_path": "/repo/src/cart.py"}) == ""
    told = second.fire("PostToolUse", **read)
    assert "round(x, 2)" in told and "Invoices lose their cents." in told
    assert second.fire("PostToolUse", **read) == ""


def test_a_failed_tool_is_answered_with_what_fixed_it_in_an_earlier_session(memory, start):
    error = "Exit code 1\nOperationalError: connection refused on port 5433"
    first = start()
    first.prompt("Run the tests")
    first.use("Bash", error, is_error=True, command="pytest")
    first.use("Bash", "Started", command="docker compose up -d db")
    first.use("Bash", "2 passed", command="pytest")
    first.reply("They pass.")
    second, failed = start(), {"tool_name": "Bash", "tool_input": {"command": "pytest -x"}, "error": error}
    second.prompt("Tidy up the reports")

    assert second.fire("PostToolUseFailure", **failed, is_interrupt=True) == ""
    assert "docker compose up -d db" in second.fire("PostToolUseFailure", **failed)
    assert second.fire("PostToolUseFailure", **failed) == ""

    second.use("Bash", "Started", command="docker compose up -d db")
    second.use("Bash", "2 passed", command="pytest -x")
    second.reply("Done.")
    assert [each.wins for each in memory.lessons.list()] == [0.5]


def test_a_correction_in_one_session_reaches_the_next(start):
    first = start()
    first.prompt("Write a function that applies a discount to the cart total")
    first.reply("It returns sum(x)*0.9.")
    first.prompt("No! Never use floats for money in this repo, always Decimal.")
    first.reply("Changed.")

    assert "a correction from the user" in start().prompt("Add the sales tax to the order total")


def test_recall_adds_only_what_the_digest_left_out(start):
    first, rest = start(), "The token for the staging cluster is kept in the vault under billing/stage."
    first.prompt(DEPLOY)
    promise = "I will use the blue-green script for every release of the billing service from today on, as you ask"
    first.reply(f"{promise}, and check the health endpoint of each replica before the switch. {rest}")
    second = start()
    assert second.prompt("What pizza toppings go with pineapple?") == ""
    assert DEPLOY not in second.prompt(QUESTION)
    assert rest in start().prompt("Where is the token for the staging cluster kept?")


def test_what_is_erased_leaves_the_injections_and_is_not_taken_in_again(memory, start):
    memory.configure(recent_conversations=False)
    first = start()
    first.prompt(DEPLOY)
    first.reply("Understood.")
    second = start()
    assert DEPLOY in second.prompt(QUESTION)
    second.reply("With the script.")

    memory.erase(matching="blue-green")
    first.fire("SessionEnd")

    assert "blue-green" not in str(memory.run(second.thread.runs()[0].id).prompts()[0])
    assert not any("blue-green" in entry.text for entry in first.thread.entries())


def test_a_broken_line_is_reported_and_the_rest_is_kept(start):
    session = start()
    session.prompt(DEPLOY)
    with session.path.open("a") as file:
        file.write("not json\n")

    assert session.path.name in session.reply("Understood.")
    assert len(session.thread.entries()) == 2


@pytest.mark.parametrize(
    "given", ["", "[]", '{"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "Hi"}']
)
def test_a_fault_is_a_message_and_a_status_that_blocks_nothing(command, tmp_path, given):
    (store := tmp_path / "damaged.db").write_text("not a database, " * 100)

    assert command("hook", f"--store={store}", "--space=s", given=given, status=1).startswith("hitherto: ")


@pytest.mark.parametrize(
    ("command", "output", "is_error", "passed"),
    [
        ("cd api && FOO=1 python3 -m pytest -k 'a or b' 2>&1", "", False, True),
        ("uv run --group dev pytest", "Exit code 1", True, False),
        (".venv/bin/pytest\n", "", False, True),
        ("npm run test:unit", "Exit code 1", True, False),
        ("make -j4 test", "", False, True),
        ("go test ./... | tail", "ok  \tpkg/a\t0.1s\nFAIL\tpkg/b\t0.2s", False, False),
        ("cargo test 2>&1 | tail -3", "test result: ok. 4 passed; 0 failed", False, True),
        ("pytest | tail -1", "\x1b[31m1 failed\x1b[0m, 4 passed", False, False),
        ("pytest || true", "1 error in 0.2s", False, False),
        ("pytest a; pytest b", "1 failed\n2 passed", False, False),
        ("pytest && git push", "Exit code 1\n4 passed\nrejected", True, True),
        ("pytest | head -1", "collected 4 items", False, None),
        ("pytest", "Exit code 127\npytest: command not found", True, None),
        ("pytest", "The user doesn't want to proceed with this tool use.", True, None),
        ("pytest --collect-only", "4 tests collected", False, None),
        ("pip install pytest", "", False, None),
        ("uv run --with pytest ruff check", "", False, None),
        ("git commit -m 'fix; pytest is green'", "", False, None),
        ("cat > run.sh <<EOF\npytest\nEOF", "", False, None),
    ],
)
def test_only_a_real_test_run_gives_a_verdict(command, output, is_error, passed):
    assert verdicts.judge(command, output, is_error) is passed


@both_databases
def test_a_fork_repeats_neither_the_history_nor_its_outcomes(memory, clock, tmp_path, start):
    parent, fork = start(), Session(memory, clock, tmp_path)
    parent.prompt(DEPLOY)
    parent.use("Bash", "2 passed in 0.1s", command="pytest")
    parent.reply("Understood.")
    before = parent.thread.entries()
    with fork.path.open("w") as file:
        for line in map(json.loads, parent.path.read_text().splitlines()):
            origin = {"sessionId": parent.id, "messageUuid": line["uuid"]}
            print(json.dumps(line | {"sessionId": fork.id, "uuid": str(uuid.uuid4()), "forkedFrom": origin}), file=file)
    fork.fire("SessionStart", source="fork")

    assert DEPLOY not in fork.prompt(QUESTION)
    fork.reply("With the script.")

    assert [entry.text for entry in fork.thread.entries()] == [QUESTION, "With the script."]
    assert parent.thread.entries() == before and len(parent.outcomes()) == 1
    fork.fire("SessionStart", source="compact")
    assert DEPLOY in fork.prompt("Which script deploys the billing service?")


@pytest.fixture
def hook(command, store, tmp_path):
    def fire(name, *flags, status=0):
        event = json.dumps({"hook_event_name": name, "session_id": "s", "prompt": QUESTION, "cwd": str(tmp_path)})
        return command("hook", f"--store={store}", "--space=default", *flags, given=event, status=status)

    return fire


@pytest.mark.own_schema
@pytest.mark.parametrize(("failing", "following"), [("Stop", "UserPromptSubmit"), ("SessionEnd", "SessionStart")])
def test_a_failure_that_claude_code_does_not_show_is_told_once_at_the_next_chance(
    hook, open_memory, failing, following
):
    hook(failing, status=1)
    open_memory()

    assert f"the last {failing} hook reported: there is no store" in json.loads(hook(following))["systemMessage"]
    assert hook(following) == ""


def test_a_hook_does_not_wait_out_a_hanging_embedder(memory, hook, monkeypatch):
    memory.remember(DEPLOY)
    monkeypatch.setattr(hooks, "EMBEDDER_SECONDS", 0.2)
    monkeypatch.setattr("pydantic_ai.models.ALLOW_MODEL_REQUESTS", True)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{silent.getsockname()[1]}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "unused")
        output = json.loads(hook("UserPromptSubmit", "--embedder=openai:m"))

    assert DEPLOY in output["hookSpecificOutput"]["additionalContext"]


@pytest.mark.parametrize("file", ["prisma/schema.prisma", "app/[id]/page.tsx", "Makefile"])
def test_a_files_edits_are_known_in_another_worktree_whatever_its_name(start, project, git, file):
    git("worktree", "add", other := str(project.parent / "other"))
    first = start()
    first.prompt("Give pets a chip number.")
    first.use("Edit", "Updated", file_path=f"{project}/{file}", old_string="name", new_string="name, chip")
    first.use("Edit", "Updated", file_path=f"{project}/docs/Makefile", old_string="html", new_string="dirhtml")
    first.reply("Added.")

    told = start().fire("PostToolUse", cwd=other, tool_name="Read", tool_input={"file_path": f"{other}/{file}"})

    assert "name, chip" in told and "dirhtml" not in told


def test_reads_to_do_lists_and_verdicts_on_tests_are_not_recalled(memory, start):
    session = start()
    session.prompt("Fix the parser.")
    session.use("TodoWrite", "Todos have been modified", todos=[{"content": "Fix the parser"}])
    session.use("Read", "def parse(): ...", file_path="/repo/parser.py")
    session.use("Bash", "3 passed in 0.1s", command="pytest")
    session.reply("The parser is fixed.")

    found = " ".join(hit.text for hit in memory.recall("Read parser.py, TodoWrite, outcome, tests passed"))
    assert "3 passed" in found and not any(word in found for word in ("Read(", "Todo", "Outcome"))
