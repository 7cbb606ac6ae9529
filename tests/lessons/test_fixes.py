import json

import pytest

from hitherto.lessons.experience import fixes, steps
from hitherto.log import intake
from hitherto.log.parts import Call
from tests.learning.helpers import ask
from tests.support.manual import NOW
from tests.support.scripted import calls, result, text_of, user

REFUSED = 'psql: error: connection to server at "localhost", port 5433 failed: Connection refused'


def shell(id_, command, output):
    return calls(id_, name="bash", command=command), result(id_, output)


def after(memory, *messages):
    """What the prompt adds once these have happened in the middle of a new run."""
    with memory.thread(f"later {len(memory.threads())}").run() as run:
        run.add(user("Tidy up the reports"))
        assert run.context().lessons == []
        run.add(list(messages))
        return run.context()


def test_an_error_brings_the_steps_that_fixed_it_in_any_thread(memory):
    failing, looking = shell("a", "make migrate", REFUSED), shell("b", "docker ps", "CONTAINER ID")
    fixing, passing = shell("c", "docker compose up -d db", "Started"), shell("d", "make migrate", "done")
    ask(memory, "Run the migrations", *failing, *looking, *fixing, *passing, thread="first")
    context = after(memory, *shell("e", "pytest", "OperationalError: Connection refused on 5433"))
    [fix] = context.lessons
    assert (
        fix.text
        == "`make migrate` failed, and then this worked:\n1. `docker compose up -d db`\n2. The same command again"
    )
    assert "docker compose up -d db" in text_of(context)
    worded = "sqlalchemy.exc.OperationalError: connection refused on 5433"
    assert after(memory, *shell("g", "pytest", worded)).lessons == [fix]
    assert after(memory, *shell("f", "pytest", "ModuleNotFoundError: No module named 'yaml'")).lessons == []
    for told in ("Connection refused on 5433", f"The app won't start. What now?\n{'  at pool.js:12' * 80}\n{REFUSED}"):
        assert ask(memory, told)[1].lessons == [fix] and "docker compose up -d db" in memory.brief(told)
    assert ask(memory, "Which port does the database use, 5433?")[1].lessons == []
    memory.erase(thread="first")
    assert memory.lessons.list() == [] and memory.check() == []


def test_a_changed_argument_is_a_fix_and_keeps_no_id(quick):
    def pay(id_, method, output):
        return calls(id_, name="pay", order_id="A-10442", amount=30, method=method), result(id_, output)

    ask(quick, "Pay it", *pay("a", "gift card", "Error: gift card balance is not enough"), *pay("b", "visa", "paid"))
    [fix] = after(quick, *pay("c", "gift card", "Error: not enough balance on the gift card")).lessons
    assert 'method changed from "gift card" to "visa"' in fix.text and "10442" not in fix.text
    assert after(quick, *pay("d", "visa", "Error: payment amount does not add up")).lessons == []


@pytest.mark.parametrize(
    ("tool", "failing", "error", "passing"),
    [
        ("Read", {"file_path": "/repo/src/cart.py"}, "File does not exist.", {"file_path": "/repo/src/carts.py"}),
        ("Edit", {"path": "cart.py", "old": "a"}, "String not found.", {"path": "cart.py", "old": "b"}),
        ("bash", {"command": "ls -la docs"}, "ls: docs: No such file", {"command": "ls -la src"}),
        ("bash", {"command": "./sync --all east"}, "Exit code 1", {"command": "./sync --all west"}),
    ],
)
def test_another_file_or_search_and_a_bare_exit_code_are_no_fix(quick, tool, failing, error, passing):
    failed = calls("a", name=tool, **failing), result("a", error, is_error=True)
    quick.thread("work").add([user("Go on"), *failed, calls("b", name=tool, **passing), result("b", "ok")])
    assert quick.lessons.list() == []


def test_a_fix_that_only_changed_an_id_says_so(quick):
    tries = calls("a", name="pay", amount=30, card_id="gift_1001"), result("a", "Error: the balance is too low")
    ask(quick, "Pay it", *tries, calls("b", name="pay", amount=30, card_id="visa_2002"), result("b", "paid"))
    assert quick.lessons.list()[0].text.endswith("pay again, with another card_id")


def test_a_fix_does_not_repeat_the_records_of_its_task(quick):
    tries = calls("a", name="pay", parts=[{"amount": 5}]), result("a", "Error: the payment does not add up")
    ask(quick, "Pay it", *tries, calls("b", name="pay", parts=[{"amount": 55}]), result("b", "paid"))
    assert quick.lessons.list()[0].text.endswith("pay again, with other parts")


def test_the_edit_that_mended_a_test_is_shown_for_that_failure_alone(quick):
    def failing(id_, test, values):
        return shell(id_, "pytest", f"FAILED tests/test_cart.py::{test} - AssertionError: assert {values}")

    edit = calls("b", name="edit", path="cart.py", old="0.9", new="1"), result("b", "ok")
    ask(quick, "Mend it", *failing("a", "test_total", "90 == 100"), *edit, *shell("c", "pytest", "3 passed"))
    assert after(quick, *failing("d", "test_empty", "None == 0")).lessons == []
    assert "cart.py" in after(quick, *failing("e", "test_total", "90 == 100")).lessons[0].text


def test_an_error_that_nothing_fixed_teaches_nothing(quick):
    ask(quick, "Push it", *shell("a", "git push origin main", "error: failed to push"), *shell("b", "git log", "abc"))
    assert quick.lessons.list() == []


@pytest.mark.parametrize(
    ("failed", "later", "expected"),
    [
        ("pytest", "uv run pytest", True),
        ("psql -p 5433 shop", "psql -p 5432 shop", True),
        ("npm test", "npm ci && npm test", True),
        ("git push origin main", "git pull origin main", False),
        ("pytest tests/a.py", "cat tests/a.py", False),
        ("pytest", "which pytest", False),
        ("npm install ics", "pnpm add ics", True),
        ("python manage.py migrate", "python3 manage.py migrate", True),
        ("npm install ics", "pnpm test", False),
        ("systemctl restart nginx", "journalctl -u nginx", False),
    ],
)
def test_a_retry_is_the_same_program_with_much_the_same_words(failed, later, expected):
    assert fixes.is_retry(*(Call("", "bash", json.dumps({"command": each})) for each in (failed, later))) == expected


@pytest.mark.parametrize(
    ("output", "error"),
    [
        ("Connection refused on 5433", "Connection refused on 5433"),
        ("Traceback (most recent call last):\n  File x.py\nKeyError: 'id'", "KeyError: 'id'"),
        ('{"exit_code": 1, "stderr": "disk full"}', "disk full"),
        ('{"error": null, "status": "failed to boot"}', ""),
        ("12 passed, 0 failed", ""),
        ("src/errors.py\nsrc/error.py", ""),
    ],
)
def test_an_error_is_told_from_other_output(output, error):
    assert steps.error_in(intake.drafts(result("a", output), now=NOW, authority="operator")[0]) == error


def test_the_reason_for_a_call_is_no_part_of_a_fix_or_an_example(quick):
    def restart(id_, because, output):
        return calls(id_, name="restart", unit="FZ-1", because=because, check_after_minutes=60), result(id_, output)

    tries = *restart("a", "it tripped", "Error: the gateway timed out"), *restart("b", "trying again", "ok")
    ask(quick, "Get the freezer going", *tries)[0].outcome(1)
    quick.consolidate()
    texts = {each.kind: each.text for each in quick.lessons.list()}
    assert texts["fix"].endswith("1. restart again, unchanged")
    assert texts["example"].endswith('1. restart({"unit": "FZ-1"})')
