"""Each action, done in Chromium as an operator would do it, and checked in the store."""

import re

from playwright.sync_api import expect

from hitherto.server.keys import Keys
from tests.server.inspector.browsing import confirm, follow, lacks, press, says
from tests.support.marks import sqlite_only
from tests.support.scripted import chatter, result, user


def last_entry(fleet):
    return fleet.thread("fleet").entries()[-1]


def test_a_run_shows_what_was_seen_called_decided_and_how_it_went(page, fleet):
    page.goto("/?thread=fleet")
    decision = fleet.thread("fleet").decisions()[-2]
    card = page.get_by_role("article").filter(has_text=f"Run {decision.run_id}")
    for words in (
        "queue",
        'launch(host="',
        '"booting"',
        decision.what,
        decision.because,
        decision.note,
        "by the operator, for the decision",
    ):
        expect(card).to_contain_text(words)
    says(page, "3 runs looked and did nothing")
    expect(card).to_contain_text("What the model saw")


def test_feedback_reaches_the_next_prompt_and_can_stand(page, fleet):
    page.goto("/?thread=fleet")
    page.get_by_label("Tell the agent").fill("Prefer oslo-2.\nIt boots faster.")
    press(page, "Send")
    says(page, "Feedback sent")
    assert "Prefer oslo-2.\nIt boots faster." in str(fleet.thread("fleet").context(preview=True))

    page.goto("/?thread=planning")
    page.get_by_label("Tell the agent").fill("Plan in UTC.")
    page.get_by_label("Keep in every prompt").check()
    press(page, "Send")
    expect(page.get_by_role("link", name="planning")).to_have_attribute("aria-current", "page")
    assert [(rule.text, rule.thread) for rule in fleet.rules.list()][-1] == ("Plan in UTC.", "planning")


def test_what_waits_is_answered_with_notes_on_its_run_or_in_the_list(page, fleet):
    [due], [asked] = fleet.thread("fleet").decisions("due"), fleet.approvals()
    page.goto(f"/runs/{asked.run_id}")
    page.get_by_label("Note on the request").fill("Its job was moved.")
    press(page, "Approve")
    answer = last_entry(fleet).data
    assert (answer["approved"], answer["note"], fleet.approvals()) == (True, "Its job was moved.", [])
    page.get_by_label("Reply to the alert").fill("I have told the host.")
    press(page, "Acknowledge")
    assert (fleet.alerts(), last_entry(fleet).text) == ([], "I have told the host.")
    page.goto("/waiting")
    press(page, "It was missed")
    assert fleet.decision(due.id).status == "missed"


def test_a_run_is_judged_and_its_decision_gets_feedback(page, fleet):
    [due] = fleet.thread("fleet").decisions("due")
    page.goto(f"/runs/{due.run_id}")
    page.get_by_label("Your judgement").fill("One worker would have done.")
    press(page, "Went badly")
    says(page, "went badly Judged by a person, for the whole run")
    [outcome] = fleet.run(due.run_id).outcomes()
    assert (outcome.data["score"], outcome.data["note"]) == (-1, "One worker would have done.")

    press(page, "It was met")
    assert fleet.decision(due.id).status == "met"
    page.get_by_label("Tell the agent").fill("Start with one next time.")
    press(page, "Send")
    assert (last_entry(fleet).text, last_entry(fleet).about_id) == ("Start with one next time.", due.id)


def test_each_prompt_of_a_run_is_shown_word_for_word_with_its_tiers_and_reasons(page, fleet):
    run = fleet.run(fleet.thread("fleet").decisions()[-1].run_id)
    page.goto(f"/runs/{run.id}/prompt")
    for number, prompt in enumerate(run.prompts(), 1):
        if number > 1:
            follow(page, f"Model call {number}")
        shown = page.locator(".message pre").all_text_contents()
        assert len(shown) == len(prompt.to_openai())
        assert all((sent["content"] or "") in text for sent, text in zip(prompt.to_openai(), shown, strict=True))
        tiers = [f"{tier} {tokens:,}" for tier, tokens in prompt.explain().tiers.items()]
        expect(page.locator(".legend li")).to_have_text(tiers)
        hues = page.locator(".legend .swatch").evaluate_all("all => all.map((each) => each.className)")
        assert len(set(hues)) == len(tiers)
        assert page.locator(".why").count() == len(prompt.explain().included) > 0
    assert number == 2


def test_the_judgement_of_a_reply_outside_any_run_is_on_the_timeline(page, fleet):
    fleet.outcome(fleet.thread("planning").entries()[1].id, "corrected", note="Six, not four.")
    page.goto("/?thread=planning")
    says(page, "Six, not four.")


def test_search_is_reached_by_keyboard_and_says_why_each_hit_ranked(page, fleet):
    page.goto("/core")
    with page.expect_navigation():
        page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.keyboard.type("when is porto-4 down for maintenance?")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    best = fleet.recall("when is porto-4 down for maintenance?")[0]
    first = page.get_by_role("list", name="Results").locator("> li").first
    for words in ("every first Monday", f"{best.score:.2f}", f"words {best.why['words']:.2f}"):
        expect(first).to_contain_text(words)
    follow(page, best.text)
    says(page, "We move the nightly renders")


def test_older_pages_show_every_entry_once(page, fleet):
    fleet.thread("chat").add(list(chatter(230)))
    page.goto("/?thread=chat")
    seen = []
    while True:
        seen += re.findall(r"Ticket T(\d+) is", page.get_by_role("main").inner_text())
        if not page.get_by_role("link", name="Older").count():
            break
        follow(page, "Older")
    assert sorted(map(int, seen)) == list(range(230))


def test_core_is_edited_under_a_live_meter_and_restored(page, fleet):
    before = fleet.core.render()
    page.goto("/core")
    page.get_by_label("Text of Mission").fill("Zürich first.\nThen Oslo.")
    metered = page.locator("#used").inner_text()
    with page.expect_navigation():
        page.keyboard.press("Control+Enter")
    assert fleet.core.sections()["Mission"] == "Zürich first.\nThen Oslo."
    assert metered == str(len(fleet.core.render().encode()))

    page.get_by_label("Name").fill("Tone")
    page.get_by_role("textbox", name="Text", exact=True).fill("Be brief.")
    press(page, "Add section")
    follow(page, "History")
    expect(page.locator("ins").first).to_have_text("Be brief.")
    confirm(page.get_by_role("listitem").nth(2), "Restore core to here", "Restore")
    assert fleet.core.render() == before


def test_saving_one_section_asks_before_dropping_what_was_typed_in_another(page):
    page.goto("/core")
    page.get_by_label("Text of Escalation").press_sequentially("New. ")
    with page.expect_event("dialog") as asked:
        page.get_by_role("region", name="Mission").get_by_role("button").evaluate(
            "b => void setTimeout(() => b.click())"
        )
    assert asked.value.type == "beforeunload"
    with page.expect_navigation():
        asked.value.accept()


def test_a_standing_instruction_is_added_reworded_and_revoked(page, fleet):
    before = fleet.rules.list()
    page.goto("/rules")
    page.get_by_role("textbox", name="Instruction").fill("Launch at most six.")
    page.get_by_label("Thread").fill("fleet")
    press(page, "Add instruction")
    rule = page.get_by_role("listitem").filter(has_text="Launch at most")
    rule.get_by_text("Reword").click()
    rule.get_by_label("New wording").fill("Launch at most eight.")
    press(rule, "Save")
    assert [(each.text, each.thread) for each in fleet.rules.list()[len(before) :]] == [
        ("Launch at most eight.", "fleet")
    ]
    confirm(rule, "Revoke", "Revoke")
    assert fleet.rules.list() == before


def test_a_reader_signs_in_with_a_key_sees_only_its_spaces_and_gets_no_forms(page, fleet):
    page.goto("/core")
    fleet.space("team/a & b").thread("theirs").feedback("Only for the team.")
    fleet.space("private").remember("Not for the team.")
    _, secret = Keys(fleet).create("viewer", "reader", spaces=["team/a & b"])
    press(page, "Sign out")
    page.get_by_label("API key").fill("wrong")
    press(page, "Sign in")
    says(page, "unknown")
    page.get_by_label("API key").fill(secret)
    press(page, "Sign in")
    says(page, "Only for the team.")
    assert page.locator("main form[method=post]").count() == 0
    follow(page, re.compile("switch"))
    lacks(page, "private")
    assert page.goto("/?space=private").status == 403


def test_a_change_lands_in_the_space_on_show(page, fleet):
    fleet.space("team/a & b").thread("theirs").feedback("Hello.")
    page.goto("/spaces?q=TEAM")
    follow(page, "team/a & b")
    follow(page, "Instructions")
    page.get_by_role("textbox", name="Instruction").fill("Answer in German.")
    press(page, "Add instruction")
    assert [rule.text for rule in fleet.space("team/a & b").rules.list()] == ["Answer in German."]
    assert "Answer in German." not in [rule.text for rule in fleet.rules.list()]


@sqlite_only
def test_a_prompt_with_a_call_to_a_custom_tool_is_shown(memory, inspect):
    call = {"id": "c1", "type": "custom", "custom": {"name": "sql", "input": "SELECT 1"}}
    memory.thread("t").add([user("Count them"), {"role": "assistant", "tool_calls": [call]}, result("c1", "1")])
    page = inspect(memory)
    page.goto("/preview?thread=t")
    says(page, "sql(SELECT 1)")
