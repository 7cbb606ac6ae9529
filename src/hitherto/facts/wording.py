"""How a fact is written for a model."""

from hitherto.facts.timeline import Fact, Statement
from hitherto.text.times import when
from hitherto.values import to_json


def triple(fact: Fact | Statement) -> str:
    return f"{fact.subject} / {fact.attribute}: {fact.value if isinstance(fact.value, str) else to_json(fact.value)}"


def in_full(fact: Fact | Statement) -> str:
    """On one line, with everything that a check must cover."""
    said = (
        triple(fact) + (f". {fact.text}" if fact.text else "") + (f" Date: {fact.happened}." if fact.happened else "")
    )
    return " ".join(said.split())


def line(fact: Fact) -> str:
    """For a prompt. The number in brackets opens the message that it was learned from."""
    notes = [
        f"dated {fact.happened}" if fact.happened else f"{'as of' if fact.text else 'since'} {fact.valid_from:%Y-%m-%d}"
    ]
    notes += [f"from [{fact.sources[0].entry_id}]"] if fact.sources else []
    notes += [f"until {when(fact.valid_until)}"] if fact.valid_until else []
    notes += ["your own note"] * (fact.origin == "agent")
    notes += [f"disputed in [{fact.disputed.entry_id}]: ask before relying on it"] if fact.disputed else []
    return f"{fact.text or triple(fact)} ({', '.join(notes)})"
