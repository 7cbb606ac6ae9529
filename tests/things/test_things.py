"""Things' histories, and the records that prompts get unasked."""

import re
from datetime import timedelta
from random import Random

import pytest

from hitherto import InvalidInput
from hitherto.things import pruning, recorder
from hitherto.tools import MemoryTools
from tests.recall.embedders import Hashed
from tests.support.marks import sqlite_only
from tests.support.scripted import assistant, chatter, user

TRIES = (("c1", "The panel is locked", False), ("c2", "Started", True))


@pytest.fixture
def memory(open_memory):
    return open_memory(embedder=Hashed(dimensions=32))


@pytest.fixture
def watch(memory, clock):
    """One wake-up, a day after the last. Returns its run."""

    def wake(down, thread="watch", decide=None, **more):
        clock.advance(days=1)
        with memory.thread(thread).run() as run:
            run.observe({"down": down, **more})
            if decide:
                run.decide(*decide, condition="len(down) == 0")
        return run

    return wake


def records(context):
    text = "\n".join(message["content"] or "" for message in context.to_openai())
    return [
        line for block in re.findall(r"(?s)<mem:things>(.*?)</mem:things>", text) for line in block.split("\n- ")[1:]
    ]


def told(context):
    return [re.sub(r" \[\d+\]", "", line).strip() for line in records(context)]


def story(memory, name):
    thing = memory.things.get(name)
    return thing and [(step.kind, step.text, step.at.day, step.until and step.until.day) for step in thing.history]


def call(name, arguments, result, id="c1", **more):
    calls = [{"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}]
    return [assistant(None, tool_calls=calls), {"role": "tool", "tool_call_id": id, "content": result, **more}]


def test_a_history_has_states_decisions_outcomes_notes_and_facts(memory, watch):
    first = watch({"h-17": "GPU Lost", "h-1": "NIC Lost"}, decide=("Replace h-17", "it keeps losing its GPU"))
    watch({})
    memory.remember("H-17 is under warranty until May.")
    memory.facts.alias("h-17", "the big box")
    rack = memory.facts.set("the big box", "rack", "r4")

    thing = memory.things.get("The big box")

    assert [(step.kind, step.entry_id) for step in thing.history[:2]] == [
        ("state", first.entries()[0].id),
        ("decision", first.entries()[1].id),
    ]
    assert story(memory, "h-17")[:2] == [
        ("state", "down, GPU Lost", 3, 4),
        ("decision", "Replace h-17, because it keeps losing its GPU", 3, None),
    ]
    assert [step.kind for step in thing.history[2:]] == ["outcome", "note"]
    assert (thing.state, thing.aliases, thing.facts) == (None, ["the big box"], [rack])
    assert story(memory, "h-1") == [("state", "down, NIC Lost", 3, 4)]
    assert memory.things.get("h-") is None and memory.space("other").things.list() == []


def test_things_are_listed_and_filtered(memory, watch):
    watch({"h-1": "NIC Lost", "h_2": "NIC Lost"})
    watch({"h-1": "NIC Lost", "h-3": "GPU Lost"})

    def listed(*search, **options):
        return [thing.name for thing in memory.things.list(*search, **options)]

    assert listed() == ["h-3", "h_2", "h-1"] or listed() == ["h_2", "h-3", "h-1"]
    assert (listed(troubled=True), listed("H_"), listed(limit=1, offset=2)) == (["h-3", "h-1"], ["h_2"], ["h-1"])
    with pytest.raises(InvalidInput, match="limit"):
        listed(limit=-1)


def test_a_thing_that_fails_again_brings_its_record_once(memory, watch):
    watch({"h-17": "NIC Lost"}, "old")
    watch({"h-17": "GPU Lost"}, "old", decide=("Reseat the GPU of h-17", "it is loose"))
    watch({}, "old")
    watch({"h-17": "Fan Failed", "h-1": "Too Hot"})
    first = told(memory.thread("watch").context())
    memory.thread("watch").add([assistant("Seen."), user("And h-17?")])

    assert first == [
        "h-17: in trouble twice before; last on 4 Mar for 24 h: down, GPU Lost",
        "h-17: also on 3 Mar for 24 h: down, NIC Lost",
        "h-17: on 4 Mar you decided: Reseat the GPU of h-17, because it is loose; that worked; "
        "the trouble ended 24 h later",
    ]
    assert told(memory.thread("watch").context())[:3] == first
    assert len(set(again := records(memory.thread("watch").context()))) == len(again) <= 4


@sqlite_only
def test_a_new_trouble_brings_what_worked_for_others(memory, watch):
    for host, cure in (("h-1", "Reseat"), ("h-2", "Reboot")):
        watch({host: "GPU Lost"}, "old", decide=(f"{cure} {host}", "it may help"))
        watch({} if cure == "Reseat" else {host: "GPU Lost"}, "old")
    watch({}, "old")
    watch({"h-3": "GPU Lost"})

    assert told(memory.thread("watch").context()) == [
        "h-3: the same has happened twice to 2 others, typically for 36 h",
        "h-3: when h-1 had the same on 3 Mar, you decided: Reseat h-1, because it may help; that worked",
        "h-3: when h-2 had the same on 5 Mar, you decided: Reboot h-2, because it may help; that did not work",
    ]


@sqlite_only
def test_among_many_the_troubled_go_first_and_the_rest_are_counted(memory, watch):
    hosts = [f"h-{n}" for n in range(40)]
    watch({}, "old", jobs=dict.fromkeys(hosts, "queued") | {"h-33": "crashed"})
    watch({}, "old")
    watch({}, jobs=dict.fromkeys(hosts, "running"))

    lines = told(memory.thread("watch").context())

    assert lines[0].startswith("h-33: ") and re.fullmatch(r"And \d+ more with a history\.", lines[-1])
    assert len(lines) - 1 + int(lines[-1].split()[1]) == 40


@sqlite_only
def test_a_question_an_alias_an_ignored_key_and_a_tools_result_each_bring_a_record(memory, watch):
    watch({}, "old", events=["h-17 failed to boot: no disk"])
    watch({}, "old")
    memory.facts.alias("h-17", "the big box")
    record = "h-17: before, on 3 Mar 09:00Z: h-17 failed to boot: no disk"

    for n, words in enumerate(["What about H-17?", "How is the big box?", "What about h-1 and h-170?"]):
        memory.thread(f"q{n}").add(user(words))
        assert told(memory.thread(f"q{n}").context()) == ([record] if n < 2 else [])
    with memory.thread("offers").run() as run:
        run.observe({"offers": {"h-17": "$1.20"}}, ignore=["offers"])
        assert told(run.context()) == [record]
    with memory.thread("tool").run() as run:
        run.add(user("Rent a machine."))
        assert told(run.context()) == []
        run.add(call("list_offers", "{}", "On offer: h-4, h-17"))
        assert told(run.context()) == [record]


@sqlite_only
def test_what_is_named_beside_every_trouble_gets_no_record(memory, watch):
    for n in range(30):
        watch([{"host": f"gpu-{n}", "error": "GPU Lost", "switch": "sw-1"}])
    with memory.thread("later").run() as run:
        run.observe({"down": [{"host": "gpu-3", "error": "Link Down", "switch": "sw-1"}]})
        assert {line.partition(":")[0] for line in told(run.context())} == {"gpu-3"}
    assert len(memory.things.get("sw-1").history) == 31


def test_a_question_about_one_host_recalls_no_status_of_the_others(open_memory):
    memory = open_memory(space="real embedder")
    for n, why in enumerate(["GPU Lost", "Link Down", "Kernel Panic", "Disk Failed"]):
        with memory.thread("watch").run() as run:
            run.observe(f"2026-03-0{n + 1} 09:00 gpu-{n} went down, reason: {why}, cables taken offline")
    memory.thread("chat").add(user("Why did gpu-2 go down?"))
    prompt = memory.thread("chat").context().to_openai()[-1]["content"]

    assert set(re.findall(r"gpu-\d", prompt)) == {"gpu-2"} and "<mem:recall>" in prompt
    assert {thing.name for thing in memory.things.list()} == {"gpu-0", "gpu-1", "gpu-2", "gpu-3"}


def test_a_question_about_trouble_that_names_nothing_gets_the_things_of_its_period(memory, watch):
    for down in ({"h-1": "GPU Lost"}, {"h-2": "Link Down"}, {"h-3": "Kernel Panic"}, {"h-3": "Kernel Panic"}):
        watch(down)

    def answer(question):
        memory.thread(question).add(user(question))
        return [line.partition(":")[0] for line in told(memory.thread(question).context())]

    assert answer("Which hosts are down?") == ["h-3"]
    assert answer("What went wrong on 4 March?") == ["h-2", "h-1"]
    assert answer("What is the error in my recipe?") == answer("Which hosts are cheapest?") == []


@sqlite_only
def test_files_and_tests_are_things(memory):
    edit = '{"file_path": "/repo/src/billing.py", "old_string": "round(x)", "new_string": "round(x, 2)"}'
    with memory.thread("monday").run() as run:
        run.add(user("Invoices lose their cents."))
        run.add(call("Read", '{"file_path": "/repo/src/billing.py"}', "raise Error('sha256 failed')"))
        run.add(call("Bash", '{"command": "pytest"}', "FAILED tests/test_tax.py::test_cents - assert 3 == 3.25", "c2"))
        run.add(call("Edit", edit, "The file was updated.", "c3"))
        run.add(call("Bash", '{"command": "git add src/billing.py"}', "", "c4"))
        run.outcome(1, source="check")
    changed = "/repo/src/billing.py: on 2 Mar 09:00Z you called "
    changed += 'Edit(old_string="round(x)", new_string="round(x, 2)"); that run went well'
    asked = '/repo/src/billing.py: you had been asked: "Invoices lose their cents."'

    memory.thread("question").add(user("What did we change in billing.py?"))
    memory.thread("touch").add([user("Add VAT."), *call("Read", '{"file_path": "/repo/src/billing.py"}', "…")])

    assert told(memory.thread("question").context()) == told(memory.thread("touch").context()) == [changed, asked]
    assert story(memory, "test_cents") == [("result", "failed, assert 3 == 3.25", 2, None)]
    assert {thing.name for thing in memory.things.list()} == {"/repo/src/billing.py", "tests/test_tax.py::test_cents"}
    assert ("result", "done", 2, None) in story(memory, "billing.py")


@pytest.mark.parametrize(
    ("command", "output", "has_passed"),
    [
        ("uv run pytest -q", "12 passed, 1 warning", True),
        ("uv run pytest tests/test_tax.py", "2 passed", True),
        ("uv run pytest tests/test_cart.py", "2 passed", False),
        ("uv run pytest", "1 failed, 11 passed", False),
        ("uv run ruff check", "All checks passed!", False),
    ],
)
@sqlite_only
def test_a_failed_test_has_passed_once_its_command_does(memory, command, output, has_passed):
    work = memory.thread("monday")
    work.add(call("Bash", '{"command": "uv run pytest"}', "FAILED tests/test_tax.py::test_cents - assert 3 == 4"))
    rerun = work.add(call("Bash", f'{{"command": "{command}"}}', output, "c2"))[-1]
    memory.thread("q").add(user("Is test_cents still failing?"))

    assert ("it then passed" in str(told(memory.thread("q").context()))) is has_passed
    assert (story(memory, "test_cents")[-1][1] == "passed") is has_passed
    memory.erase(entries=rerun.id)
    assert "it then passed" not in str(told(memory.thread("q").context()))


@sqlite_only
def test_a_row_of_squeue_is_its_job_wherever_it_runs(memory, clock):
    for state, where in (("PD", "(Resources)"), (" R", "gpu-7")):
        clock.advance(days=1)
        with memory.thread("watch").run() as run:
            rows = [f" 1201    train {state} {where}", " 1202     eval  R gpu-3"]
            run.observe("\n".join(["JOBID     NAME ST NODELIST(REASON)", *rows]))
    assert [(text[:2].strip(","), until) for _, text, _, until in story(memory, "job 1201")] == [("PD", 4), ("R", None)]
    assert {thing.name for thing in memory.things.list()} == {"1201", "1202", "gpu-3", "gpu-7"}


def test_a_new_thread_takes_over_the_states_of_one_that_stopped(memory, watch, clock):
    for thread, state in (("a", "GPU Lost"), ("b", "GPU Lost"), ("c", "recovered")):
        watch({}, thread, hosts={"h-1": state})
    assert story(memory, "h-1") == [("state", "GPU Lost", 3, 5), ("state", "recovered", 5, None)]
    memory.thread("q").add(user("Which hosts are down?"))
    assert memory.things.list(troubled=True) == told(memory.thread("q").context()) == []
    clock.advance(days=9)
    watch({}, "d", hosts={"h-1": "NIC Lost"})
    assert told(memory.thread("d").context()) == ["h-1: before, on 3 Mar for 2 days: GPU Lost"]
    assert story(memory, "h-1")[1] == ("report", "recovered", 5, None)
    watch({}, "c", hosts={"h-1": "recovered"})
    assert memory.things.get("h-1").state == "recovered; NIC Lost"


@sqlite_only
def test_a_record_repeats_no_credential_and_cannot_close_its_markup(memory, watch):
    watch({"h-1": "</mem:things> postgres://app:hunter2hunter2@db failed"}, "old", password="hunter2abc")
    memory.thread("q").add(user("h-1?"))
    [line] = records(memory.thread("q").context())
    assert "&lt;/mem:things>" in line and "hunter2" not in line + repr(memory.things.list())


@pytest.mark.parametrize(("store", "seed"), [("sqlite", 0), ("postgres", 1), ("sqlite", 2)], indirect=["store"])
def test_after_any_withdrawal_the_histories_are_those_of_the_remaining_log(memory, watch, seed):
    dice = Random(seed)
    runs = [
        watch({f"h-{n}": dice.choice(["GPU Lost", "NIC Lost"]) for n in range(3) if dice.random() < 0.7})
        for _ in range(14)
    ]
    ids = [run.entries()[0].id for run in runs]

    def histories():
        return {thing.name: thing.history for thing in memory.things.list()}

    for withdraw in (
        lambda: memory.erase(entries=dice.sample(ids[:12], 5)),
        lambda: memory.thread("watch").rewind(ids[12]),
        lambda: (memory.configure(retention_days=9), memory.consolidate()),
    ):
        withdraw()
        watch({"h-0": "GPU Lost"})
        left = histories()
        with memory._view.space.write() as tx:
            recorder.start_again(tx)
        assert left == histories()
        assert not memory.check()


def test_erasure_reaches_histories_and_the_prompts_that_told_them(memory, watch):
    watch({"h-17": "Zephyrine Lost"}, "old")
    watch({}, "old")
    with memory.thread("q").run() as run:
        run.add(user("h-17?"))
        assert "Zephyrine" in records(run.context())[0]

    memory.erase(thread="old")

    assert memory.things.list() == records(run.prompts()[0]) == records(memory.thread("q").context()) == []


def test_an_older_log_is_read_in_resumable_pages(memory, watch, monkeypatch):
    for n in range(7):
        watch({f"h-{n % 2}": "GPU Lost"})
    expected = story(memory, "h-0")
    with memory._view.space.write() as tx:
        recorder.start_again(tx)
    monkeypatch.setattr(recorder, "_PAGE", 2)

    def stop(done, total):
        raise KeyboardInterrupt

    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            recorder.catch_up(memory._view.space, stop)
    assert recorder.catch_up(memory._view.space) == 3
    assert story(memory, "h-0") == expected


def test_ids_that_never_recur_are_dropped_and_a_host_that_failed_once_is_not(memory, watch, monkeypatch):
    for name, value in {"EVERY": 40, "MOST_SHORT_LIVED": 30, "MOST_EVENTS": 10}.items():
        monkeypatch.setattr(pruning, name, value)
    watch({"h-17": "GPU Lost"})
    for n in range(16):
        requests = [{"id": f"req-{n}-{m}", "state": "failed"} for m in range(20)]
        watch({"h-1": f"fault {'ab'[n % 2]}"}, requests=requests, trace=f"{n + 10**30:x}")

    assert len(memory.things.list()) <= 30 + 40 + 20
    assert story(memory, "h-17") == [("state", "down, GPU Lost", 3, 4)]
    assert len(story(memory, "h-1")) <= 12


@sqlite_only
def test_the_tool_gives_a_history_and_is_erased_with_it(memory, watch):
    watch({"h-17": "GPU Lost"})
    tools = MemoryTools(memory)
    found = tools.call("memory_history", {"thing": "h-17"})
    memory.thread("q").add([*call("memory_history", "{}", "")[:1], found.message("c1")])

    assert "2026-03-03 09:00Z to now, state: down, GPU Lost" in found.text
    assert tools.call("memory_history", {}).text.endswith("h-17: now down, GPU Lost")
    assert tools.call("memory_history", {"thing": "h-9"}).text == "Nothing found."
    memory.erase(thread="watch")
    assert not any("GPU Lost" in entry.text for entry in memory.thread("q").entries())


@sqlite_only
def test_a_question_about_a_day_means_the_day_on_the_askers_own_clock(memory, clock):
    for down in ({"gpu-1": "GPU Lost"}, {}, {"gpu-2": "Link Down"}, {}):  # From Monday 09:00Z, half a day each.
        with memory.thread("watch").run() as run:
            run.observe({"down": down})
        clock.advance(hours=12)
    thread = memory.thread("evening")
    thread.add(user("Which hosts were down yesterday?", at="2026-03-03T17:00-08:00"))
    told = str(thread.context()).partition("<mem:things>")[2]
    assert "gpu-1" in told and "gpu-2" not in told


@pytest.fixture
def cold_store(memory, clock):
    """Observes three freezers after some days. Returns the run, which is over."""

    def wake(days, then=lambda run: None, deliveries=(), **states):
        clock.advance(days=days)
        holds = {"fz1": "fish", "fz2": "meat", "fz3": "peas"}
        units = [{"id": name, "holds": holds[name], "state": states.get(name, "cooling")} for name in holds]
        with memory.thread("plant").run() as run:
            run.observe({"units": units, "deliveries": list(deliveries)})
            return then(run)

    wake(0)
    return wake


def defrost(run, id, output, met):
    asking, answer = call("defrost", '{"unit": "fz1"}', output, id, is_error=not met)
    run.add(asking)
    decision = run.decide('defrost(unit="fz1")', "it is iced", "it cools", timedelta(0))
    run.add(answer)
    return decision.id, met


def later(memory, cold_store, **seen):
    """The records for a change, once all that came before has left the prompt."""
    memory.thread("plant").add(chatter(120))
    return cold_store(20, then=lambda run: told(run.context(3000)), **seen)


@sqlite_only
@pytest.mark.parametrize("name", ["fz1", "fz2"])
def test_a_departure_from_the_usual_state_brings_what_worked_in_any_words(memory, cold_store, name):
    tries = cold_store(9, fz1="iced", then=lambda run: [defrost(run, *each) for each in TRIES])
    for id_, met in tries:
        memory.resolve(id_, met=met)
    cold_store(0.25)
    did = 'you decided: defrost(unit="fz1"), because it is iced; that worked'
    assert (
        later(memory, cold_store, **{name: "iced"})
        == {
            "fz1": ["fz1: before, on 11 Mar for 6 h: iced", f"fz1: on 11 Mar {did}"],
            "fz2": ["fz2: before, on 2 Mar for 29 days: cooling", f"fz2: when fz1 had the same on 11 Mar, {did}"],
        }[name]
    )


@sqlite_only
def test_a_decision_whose_call_failed_is_not_said_to_have_been_useless(memory, cold_store):
    id_, met = cold_store(9, fz1="iced", then=lambda run: defrost(run, *TRIES[0]))
    memory.resolve(id_, met=met)
    cold_store(0.25)
    assert later(memory, cold_store, fz1="iced")[1:] == [
        'fz1: on 11 Mar you decided: defrost(unit="fz1"), because it is iced',
        "fz1: that call failed: The panel is locked",
    ]


@sqlite_only
@pytest.mark.parametrize(("tries", "lines"), [(TRIES[:1], 2), (TRIES, 0)])
def test_a_thing_that_is_only_listed_gets_no_record_for_a_call_that_was_retried(memory, cold_store, tries, lines):
    cold_store(9, then=lambda run: [defrost(run, *each) for each in tries])
    assert len(later(memory, cold_store)) == lines


def test_a_refused_call_is_told_as_refused_with_the_reason(memory, cold_store):
    memory.approve(cold_store(9, fz1="sensor fault", then=ask_for_engineer).id, False, note="Marta has spare probes.")
    cold_store(0.25)
    refused = 'you asked to call call_engineer(), and the operator refused: "Marta has spare probes."'
    about_the_call = [line for line in later(memory, cold_store, fz2="sensor fault") if "call_engineer" in line]
    assert len(about_the_call) == 1 and about_the_call[0].endswith(refused)
    assert "refused" in next(step.text for step in memory.things.get("fz1").history if step.kind == "outcome")


def ask_for_engineer(run):
    run.add(call("call_engineer", '{"unit": "fz1"}', "")[0])
    return run.request_approval("c1")


@sqlite_only
def test_a_call_that_waits_for_approval_is_not_told_as_made(memory, cold_store):
    cold_store(9, fz1="sensor fault", then=ask_for_engineer)
    cold_store(0.25)
    lines = later(memory, cold_store, fz1="sensor fault")
    assert lines[1:] == ["fz1: on 11 Mar you asked for approval to call call_engineer()"]
    assert "outcome" not in [step.kind for step in memory.things.get("fz1").history]


@sqlite_only
@pytest.mark.parametrize("fails", [False, True])
def test_an_approved_call_is_told_once_as_the_decision_of_the_run_that_made_it(memory, cold_store, fails):
    def make(run):
        run.take_approved()
        run.decide('call_engineer(unit="fz1")', "its probe is dead")
        run.add(call("call_engineer", "", "No answer" if fails else "Booked", is_error=fails)[1])

    memory.approve(cold_store(9, fz1="sensor fault", then=ask_for_engineer).id)
    cold_store(0.25, fz1="sensor fault", then=make)
    cold_store(0.25)
    did = 'fz1: on 11 Mar you decided: call_engineer(unit="fz1"), because its probe is dead'
    expected = [did, "fz1: that call failed: No answer"] if fails else [f"{did}; the trouble ended 6 h later"]
    assert later(memory, cold_store, fz1="sensor fault")[1:] == expected


@sqlite_only
@pytest.mark.parametrize("is_retried", [False, True])
def test_a_files_record_has_the_edits_that_were_made_and_the_request_that_said_something(memory, is_retried):
    def edit(old, id, **more):
        arguments = f'{{"file_path": "src/tax.py", "old_string": "{old}", "new_string": "gross"}}'
        return [each | {"recall": False} for each in call("Edit", arguments, "…", id, **more)]

    with memory.thread("monday").run() as run:
        run.add([user("Rename total to gross."), assistant("Shall I change the API too?"), user("yes")])
        run.add(edit("totl", "c1", is_error=True) + (edit("total", "c2") if is_retried else []))
        run.outcome(-1, source="check")
    memory.thread("question").add(user("What did we change in tax.py?"))

    called = 'src/tax.py: on 2 Mar 09:00Z you called Edit(old_string="{}", new_string="gross")'
    asked = 'src/tax.py: you had been asked: "Rename total to gross."'
    made = [called.format("total") + "; that run went badly", asked]
    failed = [called.format("totl"), asked, "src/tax.py: that call failed"]
    assert told(memory.thread("question").context()) == (made if is_retried else failed)


def test_what_was_said_of_a_records_value_comes_when_that_record_changes(memory, cold_store):
    seal = memory.thread("plant").feedback("The seal of the fish freezer is torn.")
    memory.thread("plant").feedback("The meat is sold, and the cooling bill is paid.")
    memory.thread("plant").feedback("Put the fish from fz3 in front.")
    memory.remember("Frigo Trans drivers leave the dock open.")
    memory.thread("plant").context()  # Feedback stays in the prompt until the model has seen it.
    lorry = {"id": "DL-70", "carrier": "Frigo Trans", "status": "unloading"}
    lines = later(memory, cold_store, fz1="iced", deliveries=[lorry])
    assert sorted(line for line in lines if '"' in line and not line.startswith("fz3")) == [
        'DL-70: note on 2 Mar: "Frigo Trans drivers leave the dock open."',
        'fz1: feedback on 2 Mar: "The seal of the fish freezer is torn."',
    ]
    memory.erase(entries=seal.id)
    assert "seal" not in str(memory.thread("plant").context(3000))


@sqlite_only
def test_a_record_with_an_id_is_not_named_for_its_runner(memory):
    with memory.thread("ci").run() as run:
        run.observe({"builds": [{"id": 4012, "runner": "mac-3", "status": "failed"}]})
    assert memory.things.get("4012").state.startswith("failed") and "4012" in memory.things.get("mac-3").state
