"""What an operator must be able to rely on, in Chromium: true reports, kept text, no slips, and nothing hidden."""

import re
from contextlib import suppress
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from hitherto.server.keys import Keys
from tests.learning.helpers import ask
from tests.server.inspector.browsing import confirm, follow, lacks, press, says
from tests.support.scripted import calls, result, text_of, user


def prompt(fleet):
    return text_of(fleet.thread("fleet").context(preview=True))


def test_a_correction_replaces_the_mistake_and_keeps_the_pin(page, fleet):
    wrong = fleet.facts.set("graz-3", "owner", "Nobdy", pinned=True)
    page.goto(f"/facts/{wrong.id}")
    page.get_by_label("New value").fill("Ingrid")
    page.get_by_label("From (now").fill("2026-03-01")
    press(page, "Save")
    says(page, "correct it instead")
    page.get_by_label("New value").clear()
    page.get_by_label("Right value").fill("Ingrid")
    page.get_by_label("True since").fill("2026-03-01")
    press(page, "Correct")
    says(page, "a mistake")
    assert "Ingrid" in prompt(fleet) and "Nobdy" not in prompt(fleet)

    page.goto("/facts?on=2026-03-02")
    follow(page, "daily budget")
    press(page, "Unpin")
    budget = fleet.facts.get("fleet", "daily budget")
    assert (budget.value, budget.pinned) == (450, False)


def test_a_lesson_corrected_back_or_taught_again_is_in_force_and_its_triggers_are_edited(page, fleet):
    def in_force():
        return [each.text for each in fleet.lessons.list() if each.status != "retired" and each.text.startswith("Try")]

    page.goto(f"/lessons/{fleet.lessons.add('Try A.', when='It fails').id}")
    for text in ("Try B.", "Try A."):
        page.get_by_label("Correct it").fill(text)
        press(page, "Save")
        assert in_force() == [text]
    page.get_by_label("Kind of trigger").select_option("tool")
    page.get_by_label("New trigger").fill("launch")
    press(page, "Add trigger")
    press(page.get_by_role("listitem").filter(has_text="It fails"), "Remove")
    lesson = fleet.lessons.get(int(re.search(r"lessons/(\d+)", page.url)[1]))
    assert [(each.trigger, each.text) for each in lesson.situations if not each.retired] == [("tool", "launch")]
    press(page, "Retire")
    page.goto("/lessons")
    page.get_by_role("textbox", name="Lesson", exact=True).fill("Try A.")
    press(page, "Add lesson")
    assert in_force() == ["Try A."]


def test_a_stale_tab_neither_revokes_nor_writes_back_what_is_gone(page, fleet):
    page.goto("/rules")
    old = fleet.rules.list()[0]
    fleet.rules.revoke(old.id)
    fleet.rules.add("Never launch in eu-4.")
    confirm(page.get_by_role("listitem").first, "Revoke", "Revoke")
    says(page, "has been reworded or has ended")
    says(page, "eu-4")

    page.goto("/core")
    fleet.erase("at most $4")
    press(page.get_by_role("region", name="Mission"), "Save")
    expect(page.locator("ins")).to_have_text("Spend at most $450 a day.")
    fleet.core.write("Escalation", "")
    press(page.get_by_role("region", name="Escalation"), "Save")
    expect(page.get_by_label("What you typed")).to_have_value(re.compile("^Alert the operator"))
    assert fleet.core.sections()["Mission"].endswith("100 jobs.") and "Escalation" not in fleet.core.sections()


def test_an_undo_is_confirmed_and_says_what_stays(page, fleet):
    change = fleet.changesets.approve(fleet.core.propose("Tone", "Be rude.").id)
    fleet.core.write("Tone", "Be rude.\nBe brief.")
    page.goto(f"/consolidations/{change.id}")
    page.get_by_text("Undo these changes").dblclick()
    assert fleet.changesets.get(change.id).status == "applied"
    confirm(page, "Undo these changes", "Undo")
    says(page, "not everything is as it was")
    says(page, "a later edit of the section kept it")


def test_a_refused_form_comes_back_in_place_and_can_be_mended(page, fleet):
    page.goto("/core")
    mission = page.get_by_role("region", name="Mission")
    mission.get_by_role("textbox").fill("é" * 6000)
    press(mission, "Save")
    expect(mission.get_by_role("alert")).to_contain_text("holds 10,240")
    expect(mission.get_by_role("textbox")).to_have_value("é" * 6000)
    says(page, "too many")
    mission.get_by_role("textbox").fill("é" * 60)
    press(mission, "Save")
    assert fleet.core.sections()["Mission"] == "é" * 60

    page.goto("/facts")
    for label, text in {"Subject": " ", "Attribute": "size", "Value": "9"}.items():
        page.get_by_role("textbox", name=label).fill(text)
    page.get_by_label("Pin it").check()
    press(page, "Add fact")
    page.get_by_role("textbox", name="Subject").fill("user")
    press(page, "Add fact")
    assert fleet.facts.get("user", "size").pinned


def test_the_next_prompt_is_the_threads_own_and_a_small_budget_is_handed_back(page, fleet):
    counter = fleet.remember("A note takes the next id.").id
    page.goto("/preview?thread=fleet")
    says(page, "of 4,000 tokens")
    says(page, "You run a fleet of rented GPU machines")
    page.get_by_role("spinbutton").fill("100")
    press(page, "Preview")
    expect(page.locator("form [role=alert]")).to_contain_text("it must be at least")
    expect(page.get_by_role("spinbutton")).to_have_value("100")
    page.get_by_role("spinbutton").fill("1500")
    press(page, "Preview")
    says(page, "of 1,500 tokens")
    assert fleet.remember("Looking has stored nothing.").id == counter + 1


def test_an_ended_sign_in_keeps_the_text_and_the_address(page, fleet):
    run_id = fleet.thread("fleet").decisions()[-1].run_id
    page.context.clear_cookies(name=re.compile(r"hitherto_\d+"))
    page.goto(f"/runs/{run_id}")
    page.get_by_label("sign-in link").fill(f"http://localhost/login?code={Keys(fleet).link()}")
    press(page, "Sign in")
    page.get_by_label("Your judgement").fill("Too many workers.")
    page.context.clear_cookies(name=re.compile(r"hitherto_\d+"))
    press(page, "Went badly")
    page.get_by_label("API key").fill(Keys(fleet).create("ops", "operator", spaces=None)[1])
    press(page, "Sign in")
    assert fleet.run(run_id).outcomes() == []
    press(page, "Went badly")
    press(page, "Went well")
    assert [each.data["note"] for each in fleet.run(run_id).outcomes()] == ["Too many workers."] * 2


def test_no_key_gives_a_verdict_and_a_double_click_counts_once(page, fleet):
    page.goto("/?thread=fleet")
    for label in ("Note on the request", "Note on the decision"):
        page.get_by_label(label).fill("No!")
        page.keyboard.press("Control+Enter")
        page.keyboard.press("Enter")
        page.get_by_label(label).clear()
    assert fleet.approvals() and fleet.thread("fleet").decisions("due")
    page.get_by_label("Tell the agent").fill("Only once.")
    for button, notice in (("Send", "Feedback sent"), ("Approve", "Approved.")):
        with page.expect_navigation():
            page.get_by_role("button", name=button).dblclick()
        says(page, notice)
    assert [entry.text for entry in fleet.thread("fleet").entries()].count("Only once.") == 1


def test_a_double_click_does_not_reach_the_next_page_and_a_request_to_forget_is_confirmed(page, fleet):
    fleet.acting_as("agent").forget("nightly renders")
    page.goto("/waiting")
    page.get_by_role("button", name="Approve").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    confirm(page, "Approve", "Erase for good")
    assert [each.text for each in fleet.approvals()] == ['stop({"machine": "m-207"})']
    assert not fleet.erase("nightly renders", dry_run=True).entries


def test_an_erasures_preview_shows_every_loss_and_is_shown_again_if_there_is_more(page, fleet):
    fleet.core.write("People", "Ask Zelda first.\nThen Omar.")
    fleet.rules.revoke(fleet.rules.add("Call Zelda at night.").id)
    fleet.thread("zelda-chat").add(user("Hello."))
    fleet.documents.put("contacts", "Omar: days.\nZelda: nights.")
    proposal = fleet.core.propose("Mission", "Obey Zelda.")
    page.goto("/erase")
    page.get_by_label("Everything that holds").fill("zelda")
    press(page, "Find it")
    fleet.rules.add("Never call Zelda.")
    press(page, "Erase for good")
    says(page, "has changed since you looked")
    expect(page.get_by_role("list", name="Losses").get_by_role("listitem")).to_have_text(
        [
            "CoreAsk Zelda first. in People",
            "InstructionNever call Zelda. for every thread",
            "Earlier instructionCall Zelda at night. for every thread",
            f"Proposal {proposal.id}Mission: Obey Zelda. is withdrawn",
            "DocumentZelda: nights. in contacts",
            "Threadzelda-chat is renamed, and keeps its other entries",
        ]
    )
    press(page, "Erase for good")
    assert fleet.changesets.get(proposal.id).status == "withdrawn"


def test_erasing_an_instruction_takes_its_earlier_wordings(page, fleet):
    page.goto("/rules")
    rule = page.get_by_role("listitem").filter(has_text="eu-3")
    rule.get_by_text("Reword").click()
    rule.get_by_label("New wording").fill("Avoid eu-3.")
    press(rule, "Save")
    follow(rule, "Erase…")
    says(page, "egress fees")
    press(page, "Erase for good")
    assert not [entry for entry in fleet.thread("fleet").entries() if entry.kind == "rule"]


def test_other_threads_decisions_crashes_and_silence_are_on_the_first_page(page, fleet, clock):
    with fleet.thread("billing").run() as run:
        made = run.decide("Raise the cap", "it is tight", "no refusals", timedelta(0))
    for _ in range(6):
        clock.advance(minutes=5)
        with suppress(KeyError), fleet.thread("watch").run():
            raise KeyError
    page.goto("/?thread=planning")
    says(page, "The thread watch is failing. Its last 6 runs did not finish.")
    item = page.get_by_role("region", name="Waiting for you").locator("> div").filter(has_text="Raise the cap")
    item.get_by_label("Note on the decision").fill("Two were refused.")
    clock.advance(hours=3)
    press(item, "It was missed")
    assert fleet.decision(made.id).note == "Two were refused."
    says(page, "has stopped waking. It ran about every 5 minutes, and has not for 3 hours.")
    follow(page, "The thread watch")
    says(page, "6 runs crashed before doing anything")


def test_a_refused_call_says_so_and_a_long_result_opens(page, fleet):
    page.goto("/?thread=fleet")
    says(page, "Wants to call")
    page.get_by_label("Note on the request").fill("Not yet.")
    press(page, "Refuse")
    answer = fleet.thread("fleet").entries()[-1].data
    assert (answer["approved"], answer["note"], fleet.approvals()) == (False, "Not yet.", [])
    expect(page.locator(".step").filter(has_text='stop(machine="m-207")')).to_contain_text("Refused")
    with fleet.thread("fleet").run() as run:
        run.add([calls("a"), result("a", "A line of the log.\n" * 200 + "The end.", recall=False)])
    page.goto(f"/runs/{run.id}")
    follow(page, re.compile("^Open all"))
    expect(page.get_by_role("article")).to_contain_text("The end.")


def test_idle_runs_fold_however_many_and_the_timeline_pages_both_ways(page, fleet, clock):
    def runs_on_show():
        return [int(each.split()[1]) for each in page.locator("article h3").all_inner_texts()]

    thread, busy = fleet.thread("long"), []
    for number in range(30 + 450):
        clock.advance(minutes=120 if number < 30 else 1)
        with thread.run(renew=False) as run:
            busy += [run.add(user(f"Step {number}", recall=False))[0].run_id] if number < 30 else []
    page.goto("/?thread=long")
    says(page, "450 runs looked and did nothing")
    lacks(page, "What the model saw")
    assert runs_on_show() == busy[:9:-1]
    follow(page, "Older")
    assert runs_on_show() == busy[9::-1]
    follow(page, "Newer")
    assert runs_on_show() == busy[:9:-1]
    day = fleet.run(busy[0]).record().started_at.date()
    page.get_by_label("Up to").fill(str(day))
    press(page, "Go")
    assert runs_on_show() == [id_ for id_ in busy[::-1] if fleet.run(id_).record().started_at.date() == day]


def test_a_key_for_an_empty_space_opens_it_and_a_forbidden_page_has_a_way_out(page, fleet):
    page.goto("/core")
    press(page, "Sign out")
    page.get_by_label("API key").fill(Keys(fleet).create("new", "operator", spaces=["new"])[1])
    press(page, "Sign in")
    says(page, "space='new'")
    assert page.goto("/?space=default").status == 403
    follow(page, "Choose a space")
    follow(page, "new")


def test_search_says_when_nothing_matches_and_finds_a_run_by_its_id(page, fleet):
    page.goto("/search?q=a recipe for pizza")
    says(page, "Nothing matches")
    follow(page, "Show the nearest anyway")
    lacks(page, "Nothing matches")
    run_id = fleet.thread("fleet").runs()[-1].id
    page.goto(f"/search?q=run {run_id}")
    follow(page.get_by_role("list", name="By id, name or words"), f"Run {run_id}")
    says(page, "m-207")


def test_search_finds_the_knowledge_that_recall_does_not_hold(page, fleet):
    fleet.facts.set("graz-3", "fan noise", "loud")
    fleet.lessons.add("Report noise from a fan.")
    fleet.core.write("Noise", "Fans are the host's business.")
    fleet.documents.put("fans and noise", "Oil them.", recall=False)
    page.goto("/search?q=fan noise")
    expect(page.get_by_role("list", name="By id, name or words").get_by_role("listitem")).to_contain_text(
        ["graz-3 / fan noise: loud", "Report noise from a fan.", "Core Noise: Fans", "fans and noise"]
    )
    lacks(page, "Nothing matches")


def test_a_lesson_shows_its_lift_and_a_series_its_readings_and_decisions(page, fleet):
    fleet.configure(hold_out=0.5)
    lesson = fleet.lessons.add("Requeue it first.", when="A render is stuck")
    for _ in range(8):
        run, context = ask(fleet, "A render is stuck")
        run.outcome(1 if lesson.id in [each.id for each in context.lessons] else -1)
    page.goto(f"/lessons/{lesson.id}")
    says(page, "Lift: +100% (")

    page.goto("/series")
    follow(page, "queue")
    says(page, "18 on 5 Mar 2026")
    marks = page.get_by_role("region", name="Plot").locator("svg a")
    expect(marks).to_have_count(len(fleet.thread("fleet").decisions()))


def test_the_profile_and_a_thing_are_corrected_from_their_pages(page, fleet):
    page.goto("/profile")
    follow(page, "Correct…")
    page.get_by_label("Right value").fill("Bergen")
    press(page, "Correct")
    assert [fact.value for fact in fleet.profile().facts] == ["Bergen"]

    page.goto("/search?q=m-207")
    follow(page, "The history of m-207")
    page.get_by_label("Add a note").fill("Its fan was replaced.")
    press(page, "Add note")
    says(page, "Its fan was replaced.")
    page.get_by_label("Another name").fill("M-207")
    press(page, "Add name")
    says(page, "Nothing was saved")
    press(page, "Erase…")
    says(page, "whatever holds “m-207”")


def test_a_document_is_found_rewritten_with_its_metadata_and_deleted(page, fleet):
    fleet.documents.put("refunds", "Refunds take five days.", metadata={"team": "billing"})
    page.goto("/search?q=how long does a refund take?")
    follow(page, re.compile("five days"))
    page.get_by_label("Its text").fill("Refunds take two days.")
    press(page, "Save")
    saved = fleet.documents.get("refunds")
    assert (saved.text, saved.metadata, saved.recall) == ("Refunds take two days.", {"team": "billing"}, True)
    confirm(page, "Delete", "Delete")
    says(page, "No documents yet")


@pytest.fixture
def travel(page):
    session = page.context.new_cdp_session(page)

    def to(zone, address):
        session.send("Emulation.setTimezoneOverride", {"timezoneId": zone})
        page.goto(address, wait_until="commit")
        page.locator(f"main[data-zone='{zone}']").wait_for()

    yield to
    session.detach()
    page.context.clear_cookies()


def test_times_and_days_are_the_browsers_own_and_a_plain_date_is_the_same_everywhere(page, fleet, clock, travel):
    clock.now = clock.now.replace(day=7, hour=20, minute=15)
    fact = fleet.facts.set("graz-3", "owner", "Ingrid", pinned=True)
    travel("Asia/Tokyo", "/facts?q=owner&on=2026-03-07")
    says(page, "No value then")
    page.goto(f"/facts/{fact.id}")
    says(page, "Learned 8 Mar 2026, 05:15")
    page.get_by_label("True since").fill("2026-03-01")
    press(page, "Correct")
    assert "Ingrid (since 2026-03-01)" in prompt(fleet)

    travel("America/Los_Angeles", page.url)
    says(page, "From 1 Mar 2026")
    press(page, "Correct")
    says(page, "Nothing was saved")
