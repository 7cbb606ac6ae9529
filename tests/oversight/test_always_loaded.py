"""Core and standing instructions."""

import pytest

from hitherto import CoreFull, InvalidInput, NotAllowed, NotFound
from tests.support.scripted import assistant, chatter, text_of, user


def test_core_holds_its_cap_in_bytes_and_cuts_nothing(memory):
    memory.core.write("A", "é" * 5000)
    before = memory.core.render()
    for overfill in (lambda: memory.core.write("B", "é" * 200), lambda: memory.core.replace(before + "x" * 300)):
        with pytest.raises(CoreFull, match="10,240"):
            overfill()
    assert memory.core.render() == before
    memory.core.write("A", "é" * 5117)
    assert len(memory.core.render().encode()) == 10_240


def test_core_keeps_its_history_and_rolls_back(memory):
    for section, text in [("Tone", "Warm."), ("Stack", "Python."), ("Tone", "Cold."), ("Stack", ""), ("New", "x")]:
        memory.core.write(section, text)
    assert [edit.text for edit in memory.core.history("Tone")] == ["Warm.", "Cold."]
    memory.core.rollback(memory.core.history()[1].id)
    assert memory.core.render() == "## Tone\n\nWarm.\n\n## Stack\n\nPython."
    assert len(memory.core.history()) == 8


def test_a_document_is_split_at_its_headings(memory):
    memory.core.replace("## Shell\r\n\r\n```\r\n## a comment\r\n```\r\n\r\n## Tone\r\nWarm.")
    assert memory.core.sections() == {"Shell": "```\n## a comment\n```", "Tone": "Warm."}
    with pytest.raises(InvalidInput, match="line 1"):
        memory.core.replace("No heading")


def test_the_operators_sections_are_not_the_agents_to_change(memory):
    memory.core.write("Tone", "Warm.")
    with pytest.raises(NotAllowed):
        memory.acting_as("agent").core.write("Tone", "")


def test_a_change_to_core_reaches_the_model_at_once(memory, thread):
    memory.core.write("Tone", "Warm.")
    memory.core.write("Stack", "Python.")
    thread.add(user("Hi"))
    system = thread.context().to_openai()[0]
    memory.core.write("Tone", "Cold.")
    memory.core.write("Stack", "")
    thread.add([assistant("Hello"), user("Again")])
    messages = thread.context().to_openai()
    assert messages[0] == system
    assert "Cold.\n\n(This replaces" in messages[-1]["content"]
    assert "Stack was removed" in messages[-1]["content"]


def test_rules_bind_a_thread_or_the_space_until_revoked(memory, thread):
    other = memory.thread("other")
    local = thread.feedback("Never launch in eu-3", standing=True)
    everywhere = memory.rules.add("Answer in German")
    thread.add(chatter(60))
    assert [(r.text, r.thread) for r in memory.rules.list()] == [(local.text, "main"), (everywhere.text, None)]
    assert memory.rules.list("other") == [everywhere]
    assert text_of(thread.context(1500)).count("eu-3") == 1
    assert "eu-3" not in text_of(other.context())
    assert "German" in text_of(other.context())

    memory.rules.revoke(local.id)
    memory.rules.revoke(everywhere.id)
    thread.add(user("Where may I launch, and in which language do you answer?"))
    prompts = text_of(thread.context(1500)) + text_of(other.context())
    assert "eu-3" not in prompts
    assert "German" not in prompts
    with pytest.raises(NotFound):
        memory.rules.revoke(thread.entries()[-1].id)
