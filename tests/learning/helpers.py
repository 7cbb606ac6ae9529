"""A model that proposes what a test tells it to, and shorthand for vetted facts and judged runs."""

import json
from datetime import UTC, datetime
from itertools import count

from hitherto import Entry
from hitherto.facts.learning.extraction import ProposedFact, vet
from tests.support.scripted import Scripted, user

NOW = datetime(2026, 7, 1, tzinfo=UTC)
_threads = count()


def fact(quote, attribute, value, state="lasting", subject="user"):
    return {"quote": quote, "subject": subject, "attribute": attribute, "value": value, "state": state}


def vetted(text, attribute, value, state="lasting", subject="user", quote=None):
    said = [Entry(id=1, kind="message", role="user", origin="user", text=text, at=NOW)]
    return vet(ProposedFact(quote or text, subject, attribute, value, state), said, in_group=False, now=NOW)


def lesson(quote, rule):
    return {"quote": quote, "rule": rule}


class Proposing(Scripted):
    """Proposes its facts and lessons for every episode, whether or not the episode supports them."""

    def __init__(self, facts=(), lessons=(), meanwhile=lambda: None):
        self.facts, self.lessons, self.meanwhile = list(facts), list(lessons), meanwhile
        super().__init__(self._propose)

    def _propose(self, prompt):
        self.meanwhile()
        return json.dumps({"lessons": self.lessons} if prompt.startswith("The run") else {"facts": self.facts})


def ask(memory, text, *then, thread=None):
    """One run that is asked something. Returns it with its prompt."""
    with memory.thread(thread or f"asked {next(_threads)}").run() as run:
        run.add(user(text))
        context = run.context()
        if then:
            run.add(list(then))
    return run, context


def judged(memory, text, *scores, **options):
    """A run for each score, each credited to the first lesson that it was shown."""
    for score in scores:
        run, context = ask(memory, text)
        run.outcome(score, used=[context.lessons[0].id], **options)


def values(memory, subject="user"):
    return sorted((each.attribute, each.value) for each in memory.facts.list(subject))


def shown(context):
    return [each.text for each in context.lessons]
