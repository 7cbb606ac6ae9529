"""A model that proposes what a test tells it to, and shorthand for facts and judged runs."""

import json
import re
from itertools import count

from hitherto.facts.learning.verification import CONTROLS
from tests.support.scripted import Scripted, user

_threads = count()


def fact(quote, attribute, value, subject="user", **more):
    """A proposal. In its `facts`, a text stands for the number of the known fact that holds it."""
    given = {"quote": quote, "subject": subject, "attribute": attribute, "value": value}
    rest = {"number": 0, "action": "add", "facts": [], "sentence": "", "about": [], "happened": "", "temporary": False}
    return given | rest | more


def lesson(quote, rule):
    return {"quote": quote, "rule": rule}


def proposing(prompt, facts=(), lessons=(), verdict=lambda claim: "supported", strangers=()):
    """The answer to any of consolidation's requests. It gets the controls right, and asks `verdict` about the rest."""
    if "\nClaims:\n" in prompt:
        claims = re.findall(r"^(\d+)\. \(Conversation \d+\) (.*)", prompt.rpartition("\nClaims:\n")[2], re.MULTILINE)
        known = {text: "supported" if is_true else "unsupported" for text, is_true in CONTROLS.items()}
        return json.dumps({"verdicts": [{"number": int(n), "verdict": known.get(c) or verdict(c)} for n, c in claims]})
    listed = re.findall(r"^(\d+)\. (.*)", prompt, re.MULTILINE)

    def numbers(named):
        return [named] if isinstance(named, int) else [int(number) for number, text in listed if named in text]

    facts = [each | {"facts": [n for named in each["facts"] for n in numbers(named)]} for each in facts]
    return json.dumps({"facts": facts, "strangers": list(strangers), "lessons": list(lessons)})


class Proposing(Scripted):
    """Proposes its facts and lessons for every episode, whether or not the episode supports them."""

    def __init__(self, facts=(), lessons=(), meanwhile=lambda: None, **checking):
        self.facts, self.lessons, self.meanwhile, self.checking = list(facts), list(lessons), meanwhile, checking
        super().__init__(self._propose)

    def _propose(self, prompt):
        self.meanwhile()
        return proposing(prompt, self.facts, self.lessons, **self.checking)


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
