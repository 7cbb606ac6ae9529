import json
from datetime import timedelta
from pathlib import Path

import pytest
from sqlalchemy import select

from hitherto import InvalidInput, NotAllowed, NotFound
from hitherto.forgetting import fading
from hitherto.recall.index import writer
from hitherto.store.schema import metadata
from tests.learning.helpers import Proposing, ask, fact, judged, lesson, shown, values
from tests.support.marks import sqlite_only
from tests.support.scripted import Scripted, assistant, calls, chatter, result, text_of, user

SECRET = "Zephyr-Quokka-7731"
KEY = "ghp_" + "a1B2" * 9


def stored(memory, store):
    """Every row of the store as text and, for SQLite, every byte of its files."""
    with memory._view.space.read() as tx:
        rows = [repr(tx.execute(select(table)).all()) for table in metadata.tables.values()]
    files = [] if "://" in store else list(Path(store).parent.glob("store.db*"))
    return "".join([*rows, *(file.read_bytes().decode("latin-1") for file in files)]).lower()


def test_an_erased_secret_is_in_no_row_and_no_byte(open_memory, store):
    said = f"My locker code is {SECRET}."
    proposer = Proposing(
        [fact(said, "locker code", SECRET)], [lesson("type the locker code", "Type the locker code, a quokka word.")]
    )
    memory = open_memory(model=proposer)
    message = user(said, key="k1", metadata={"note": SECRET}, name=SECRET)
    memory.thread("a").add([message, *chatter(40)])
    memory.thread("a").context(budget=1200, instructions=f"Code: {SECRET}", live=f"Typed {SECRET.upper()}")
    open_memory().thread("a").compact()
    run, context = ask(memory, "What is my locker code?", calls("c", code=SECRET), result("c", "ok"), thread="b")
    assert SECRET in text_of(context)
    run.outcome(-1, note="You should type the locker code.")
    memory.undo(memory.consolidate().id)
    memory.core.write("Notes", f"Keep this line.\nThe code is {SECRET}.")
    memory.acting_as("agent").core.propose("Codes", SECRET, because=SECRET)
    memory.lessons.add(f"Say {SECRET}.", when="locker")
    memory.lessons.add("Stay calm.", when=[f"Forgot {SECRET}", "Locked out"])
    memory.thread(f"about {SECRET}").add(user("Where is the gym?"))
    assert "a quokka word" in stored(memory, store)

    preview = memory.erase(matching=SECRET.lower(), dry_run=True)
    assert memory.recall(SECRET)[0].text == said
    receipt = memory.erase(matching=SECRET.lower())
    assert (receipt.entries, receipt.facts, receipt.prompts) == (preview.entries, preview.facts, preview.prompts)
    assert receipt.facts and receipt.lessons and SECRET.lower() not in repr(receipt).lower()
    assert "quokka" not in stored(memory, store)
    assert memory.core.sections() == {"Notes": "Keep this line."}
    assert [(each.text, len(each.situations)) for each in memory.lessons.list()] == [("Stay calm.", 1)]
    assert memory.thread("a").add(message) == [] and memory.check() == []
    for prompt in (*run.prompts(), memory.thread("b").context()):
        assert SECRET not in text_of(prompt)


def test_a_models_summary_is_rewritten_whether_it_rewords_the_text_or_adds_it(open_memory, store):
    memory = open_memory(model=Scripted(lambda _: "The customer's parcel tickets were handled, and Wombat came up."))
    memory.thread("a").add([user(f"The parcel code is {SECRET}"), *chatter(3)])
    for erased in (SECRET, "wombat"):
        memory.thread("a").compact()
        assert "wombat" in stored(memory, store)
        assert memory.erase(matching=erased).summaries
        assert "wombat" not in stored(memory, store)


def test_a_tools_name_leaves_the_stored_summary_with_its_erased_entry(memory, thread, store):
    made = thread.add([user("Look it up"), calls("c", name="ask_wombat"), result("c", "ok"), *chatter(80)])
    assert "ask_wombat ×1" in text_of(thread.context(budget=2500))
    memory.erase(entries=made[1].id)
    assert "wombat" not in stored(memory, store)


def test_text_is_found_inside_escaped_arguments_and_structure_is_not_text(memory, thread):
    thread.add([user("Send it"), calls("call_ass1", to='Zoë "Z" Müller'), result("call_ass1", "sent")])
    assert memory.erase(matching="ass", dry_run=True).entries == []
    assert len(memory.erase(matching='ZOË "z" müller').entries) == 1


@pytest.mark.parametrize("how", [{"matching": "oslo"}, {"thread": "t"}, {"everything": True}])
def test_nothing_comes_back_from_a_pass_that_was_waiting_on_the_model(open_memory, store, how):
    other = open_memory()
    model = Proposing([fact("I live in Oslo", "home", "Oslo")], meanwhile=lambda: other.erase(**how))
    memory = open_memory(model=model)
    memory.thread("t").add(user("I live in Oslo."))
    report = memory.consolidate()
    assert model.prompts and report.changes == [] and "oslo" not in repr(report).lower()
    assert memory.consolidate().changes == [] and "oslo" not in stored(memory, store)


def test_a_rewind_withdraws_a_fact_unless_another_entry_supports_it(open_memory):
    memory = open_memory(model=Proposing([fact("I live in Oslo", "home", "Oslo"), fact("I use Vim", "uses", "Vim")]))
    memory.thread("a").add(user("I use Vim."))
    [said] = memory.thread("b").add(user("I live in Oslo. Also, I use Vim."))
    memory.thread("c").add(user("At work I use Vim."))
    memory.consolidate()
    assert "Oslo" in text_of(ask(memory, "Any news?", thread="open")[1])
    memory.thread("b").rewind(said.id)
    assert values(memory) == [("uses", "Vim")] and "Oslo" not in text_of(memory.thread("open").context())


def test_erasing_by_id_by_thread_and_everything_stays_in_its_space(memory, store):
    memory.space("other").remember("Walrus stays.")
    known, taught = (
        memory.facts.set("user", "pet", "Axolotl", pinned=True),
        memory.lessons.add("Mention Narwhal.", when="pets"),
    )
    ask(memory, "Tell me about pets", thread="t")
    memory.thread("t").add([calls("c"), result("c", "pet: Axolotl", metadata={"hitherto": {"quotes": [known.id]}})])
    rule = memory.rules.add("Obey Ocelot.")
    memory.rules.revoke(rule.id)
    memory.erase(facts=[known.id], lessons=[taught.id])
    memory.erase(matching="revoked")
    assert not any(word in stored(memory, store) for word in ("axolotl", "narwhal", "ocelot"))
    memory.erase(thread="t")
    assert memory.threads() == [] and "about pets" not in stored(memory, store)
    memory.remember("Pangolin goes.")
    memory.erase(everything=True)
    assert "pangolin" not in stored(memory, store) and memory.check() == []
    assert memory.space("other").recall("Walrus")


@sqlite_only
def test_an_unclear_erasure_is_refused(memory):
    note = memory.remember("Keep me.")
    for given in ({}, {"matching": " "}, {"matching": "a", "everything": True}, {"everything": "no"}, {"entries": "1"}):
        with pytest.raises(InvalidInput):
            memory.erase(**given)
    with pytest.raises(NotFound):
        memory.erase(entries=[note.id, 999])
    with pytest.raises(NotAllowed):
        memory.acting_as("user").erase(matching="keep")
    assert memory.erase(entries=[]).entries == [] and memory.entry(note.id)


def test_retention_deletes_old_entries_and_keeps_what_was_learned(open_memory, store, clock):
    memory = open_memory(model=Proposing([fact("I use Vim", "uses", "Vim")]))
    taught = memory.lessons.add("Check the limit.", when="My card was declined")
    memory.rules.add("Be brief.")
    memory.thread("t").add([user("I use Vim, said the Capybara."), *chatter(3)])
    memory.thread("t").compact()
    memory.thread("t").context(live="Capybara is typing")
    judged(memory, "Capybara Ltd declined my card", 1)
    clock.advance(days=31)
    assert memory.consolidate().deleted_entries == 0
    memory.configure(retention_days=30)
    memory.remember("This is recent.")
    assert memory.consolidate().deleted_entries == 9
    assert "capybara" not in stored(memory, store) and memory.check() == []
    assert values(memory) == [("uses", "Vim")] and memory.lessons.get(taught.id).wins == 1
    assert "Be brief." in text_of(memory.thread("t").context()) and memory.recall("recent")


def test_unused_entries_fade_use_renews_them_and_an_exact_match_is_still_found(memory, clock):
    used = memory.remember("The staging cluster restarts on Sundays.")
    unused = memory.remember("Invoice INV_4471 was paid twice.")
    clock.advance(days=400)
    ask(memory, "When does the staging cluster restart?")
    memory.consolidate()

    def faded(query, entry):
        return next(hit for hit in memory.recall(query) if hit.entry_id == entry.id).why.get("faded", 0) < 0

    assert not faded("staging cluster", used) and faded("INV_4471", unused)
    assert memory.recall("INV_4471")[0].entry_id == unused.id
    ask(memory, "Was invoice INV_4471 paid?")
    memory.consolidate()
    assert not faded("INV_4471", unused)


def test_many_entries_fade_in_several_writes(memory, clock, monkeypatch):
    monkeypatch.setattr(fading, "MOST_AT_ONCE", 2)
    monkeypatch.setattr(fading, "_PAGE", 3)
    memory.remember("The staging cluster restarts on Sundays.")
    unused = [memory.remember(f"Invoice INV_{n} was paid twice.").id for n in range(5)]
    clock.advance(days=400)
    ask(memory, "When does the staging cluster restart?")
    written, set_fading = [], writer.set_fading
    monkeypatch.setattr(writer, "set_fading", lambda tx, some: written.append(list(some)) or set_fading(tx, some))
    memory.consolidate()
    assert written == [unused[:2], unused[2:4], unused[4:]]


def test_credentials_reach_nothing_derived_and_can_be_kept_out_of_the_store(open_memory, store):
    model = Proposing(
        [fact(f"My token is {KEY}", "token", KEY), fact("My token is [credential]", "token", "[credential]")]
    )
    memory = open_memory(model=model)
    memory.configure(mask_credentials=True)
    said = [
        user(f"My token is {KEY}", key="k", metadata={"password": "hunter2222"}),
        calls("c", token=KEY),
        result("c", KEY),
    ]
    assert memory.thread("t").add(said) == memory.thread("t").add(said[:1]) + memory.thread("t").entries()[1:]
    assert (
        KEY.lower() not in stored(memory, store) and "hunter2222" not in stored(memory, store) and memory.check() == []
    )
    plain = memory.space("plain")
    run, _ = ask(plain, f"My token is {KEY}", *said[1:])
    run.outcome(1)
    plain.consolidate()
    assert plain.facts.list() == [] and len(plain.lessons.list()) == 1
    assert KEY not in json.dumps(model.prompts) + repr(plain.lessons.list()) + repr(plain.recall("token"))


def test_a_shared_space_reaches_its_readers_and_nothing_flows_back(memory, store):
    team, ana = memory.space("team"), memory.space("ana")
    team.core.write("Invariants", "Deploys need two reviewers.")
    rule = team.rules.add("Never launch in eu-3.")
    team.facts.set("gateway", "owner", "Okapi squad")
    team.facts.set("user", "name", "Team bot", pinned=True)
    taught = team.lessons.add("Drain the Ibex pool first.", when="Restart the gateway")
    team.remember("The gateway restart password hint is private.")
    ana.configure(reads=["team", "missing"])
    run, context = ask(ana, "Please restart the gateway", assistant("On it."), thread="t")
    prompt = text_of(context)
    assert all(text in prompt for text in ("two reviewers", "eu-3", "Okapi", "Ibex"))
    assert "Team bot" not in prompt and "private" not in prompt and context.lessons[0].space == "team"
    assert ana.thread("t").context().to_openai()[:2] == context.to_openai()
    run.outcome(-1, used=[taught.id])
    assert team.lessons.get(taught.id).losses == 0 and shown(ask(memory.space("bo"), "Restart the gateway")[1]) == []
    team.rules.revoke(rule.id)
    assert "eu-3" not in text_of(ana.thread("t").context())
    ana.configure(reads=None)
    assert "two reviewers" not in text_of(ana.thread("t").context())
    team.erase(lessons=taught.id)
    team.erase(matching="okapi")
    assert "ibex" not in stored(memory, store) and "okapi" not in stored(memory, store)


def test_retention_deletes_a_rule_that_ended_by_itself_before_the_period(memory, clock):
    for days in (1, 20, 60):
        memory.rules.add(f"Freeze deploys for {days} days.", until=clock.now + timedelta(days=days))
    memory.configure(retention_days=30)
    clock.advance(days=40)
    assert memory.consolidate().deleted_entries == 1
    assert [len(memory.erase(f"for {days} days", dry_run=True).entries) for days in (1, 20, 60)] == [0, 1, 1]
