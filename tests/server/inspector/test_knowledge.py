"""Correcting and erasing what the agent knows, in Chromium."""

import re

from playwright.sync_api import expect

from tests.server.inspector.browsing import confirm, follow, lacks, press, says


def test_a_fact_is_stated_corrected_and_retracted_and_keeps_its_past(page, fleet):
    page.goto("/facts")
    for label, text in {"Subject": "graz-3", "Attribute": "postcode", "Value": "08010"}.items():
        page.get_by_role("textbox", name=label).fill(text)
    page.get_by_label("Pin it").check()
    press(page, "Add fact")
    stated = fleet.facts.get("graz-3", "postcode")
    assert (stated.value, stated.pinned) == ("08010", True)
    confirm(page, "No longer true", "End it")
    says(page, "retracted")
    assert fleet.facts.get("graz-3", "postcode") is None

    page.goto(f"/facts/{fleet.facts.get('fleet', 'daily budget').id}")
    page.get_by_role("textbox", name="New value").fill("500")
    press(page, "Save")
    assert [fact.value for fact in fleet.facts.history("fleet", "daily budget")] == [400, 450, 500]
    assert fleet.facts.get("fleet", "daily budget").pinned


def test_a_consolidation_links_what_it_learned_to_its_source_and_counts_what_was_refused(page, fleet):
    page.goto(f"/consolidations/{fleet.changesets.list()[0].id}")
    says(page, "1 proposal:")
    follow(page, re.compile("^Fact user"))
    expect(page.get_by_role("blockquote")).to_contain_text("I live in Oslo")
    follow(page, re.compile("^Entry"))
    says(page, "We move the nightly renders")


def test_trends_chart_what_the_stats_say(page, fleet):
    page.goto("/trends?days=7")
    days = fleet.stats(7).days
    says(page, f"{sum(day.good_outcomes for day in days)} of 4")
    chart = page.get_by_role("region", name="Tokens a day")
    assert chart.locator("rect.teal").count() == len(days) == 4
    chart.locator("summary").click()
    spend = days[0].spend["agent"]
    expect(chart.get_by_role("row", name=days[0].date)).to_contain_text(f"{spend.input_tokens + spend.output_tokens:,}")


def test_facts_are_filtered_and_shown_as_of_a_day(page):
    page.goto("/facts")
    page.get_by_role("searchbox").fill("BUDGET")
    press(page, "Filter")
    says(page, "450")
    lacks(page, "lyon-1")
    page.get_by_label("As of").fill("2026-03-02")
    press(page, "Filter")
    expect(page.locator(".fact .text")).to_have_text("400")


def test_a_lesson_is_taught_corrected_and_retired(page, fleet):
    page.goto("/lessons")
    page.get_by_label("When").fill("A render fails twice")
    page.get_by_role("textbox", name="Lesson", exact=True).fill("Retry it elsewhere.")
    press(page, "Add lesson")
    says(page, "A render fails twice")
    page.get_by_label("Correct it").fill("Retry it on another host.")
    press(page, "Save")
    page.get_by_label("Reason").fill("It hides real faults.")
    press(page, "Retire")
    lesson = fleet.lessons.list()[-1]
    assert (lesson.text, lesson.status) == ("Retry it on another host.", "retired")
    assert (lesson.reason, lesson.situations[0].text) == ("It hides real faults.", "A render fails twice")
    page.goto("/lessons?status=retired")
    says(page, "Retry it on another host.")
    lacks(page, "probation")


def test_a_change_is_read_as_a_diff_then_approved_and_undone_or_rejected(page, fleet):
    before = fleet.core.sections()["Escalation"]
    wanted = fleet.acting_as("agent").core.propose("Escalation", "Alert at once.", because="Twice is too late.")
    unwanted = fleet.acting_as("agent").core.propose("Mission", "Spend freely.")
    page.goto("/waiting")
    follow(page, f"Proposal {wanted.id}")
    expect(page.locator("del")).to_have_text(before)
    expect(page.locator("ins")).to_have_text("Alert at once.")
    press(page, "Approve")
    assert fleet.core.sections()["Escalation"] == "Alert at once."
    confirm(page, "Undo these changes", "Undo")
    assert fleet.core.sections()["Escalation"] == before

    page.goto(f"/consolidations/{unwanted.id}")
    press(page, "Reject")
    assert fleet.changesets.get(unwanted.id).status == "rejected"


def test_erasing_a_text_shows_what_would_go_and_never_repeats_it_afterwards(page, fleet):
    page.goto("/erase")
    page.get_by_label("Everything that holds").fill("FIRST MONDAY")
    press(page, "Find it")
    says(page, "porto-4 is down for maintenance every first Monday")
    assert fleet.erase("first monday", dry_run=True).entries
    press(page, "Erase for good")
    says(page, "Erased")
    assert "monday" not in (page.content() + page.url).lower()
    assert not fleet.erase("first monday", dry_run=True).entries


def test_a_fact_a_lesson_an_entry_and_a_thread_are_each_erased_from_their_own_page(page, fleet):
    def erase():
        follow(page, "Erase…")
        press(page, "Erase for good")

    page.goto(f"/facts/{fleet.facts.get('fleet', 'daily budget').id}")
    erase()
    assert [fact.value for fact in fleet.facts.history("fleet", "daily budget")] == [400]

    lesson = fleet.lessons.list()[0]
    page.goto(f"/lessons/{lesson.id}")
    erase()
    assert lesson.id not in [each.id for each in fleet.lessons.list()]

    page.goto(f"/entries/{fleet.alerts()[0].id}")
    erase()
    assert fleet.alerts() == []

    page.goto("/erase")
    page.get_by_label("A whole thread").fill("planning")
    press(page, "Review it")
    press(page, "Erase for good")
    assert fleet.threads() == ["fleet"]
