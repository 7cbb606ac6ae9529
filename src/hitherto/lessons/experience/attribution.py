"""Which of the lessons on show a run acted on, as far as its words and calls tell."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from hitherto.lessons.experience import steps
from hitherto.log import Entry
from hitherto.text.sentences import sentences
from hitherto.text.terms import analyse, fold, is_identifier

BYSTANDER = 0.02
"""The share of an outcome that goes to a lesson which the run did not act on."""
_ECHOED = 0.5
"""A run acted on a lesson if it repeats this share of the lesson's words."""
_FORBIDS = re.compile(r"\b(?:not|never|avoid|stop)\b|n't\b")
_READ_CHARS = 2_000


def _has(terms: Collection[str], term: str) -> bool:
    """Whether the term is among `terms`. Prefixes count, since the stemmer keeps "pay" and "payment" apart."""
    return term in terms or any(
        min(len(term), len(each)) >= 3 and (each.startswith(term) or term.startswith(each)) for each in terms
    )


def _deeds(entry: Entry) -> list[str]:
    """The names of an entry's calls, or what it decided, in words."""
    if entry.kind == "decision":
        return [steps.spelled(entry.data["what"].partition("(")[0][:80])]
    return [steps.spelled(steps.action(call)) for call in steps.calls_in(entry)]


def mentions_action(terms: Collection[str], deed: str) -> bool:
    """Whether `terms` have the action's verb and half its words. Unrelated lessons often share just its object."""
    own = [term for term in analyse(deed) if len(term) > 1]
    return bool(own) and _has(terms, own[0]) and 2 * sum(_has(terms, term) for term in own) >= len(own)


def names_act(text: str, act: Entry) -> bool:
    """Whether the text speaks of a call or a decision of this entry."""
    terms = set(analyse(text[:_READ_CHARS]))
    return any(_has(terms, verb) for deed in _deeds(act) for verb in analyse(deed)[:1])


def _was_followed(lesson_id: int, text: str, deeds: Iterable[str], said: str, echoed: Collection[str]) -> bool:
    if re.search(rf"\blesson {lesson_id}\b|\[{lesson_id}\]", said):
        return True
    # To do what a lesson forbids is not to act on it.
    advice = [part for each in sentences(fold(text)) for part in re.split("[,;:]", each) if not _FORBIDS.search(part)]
    terms = set(analyse(" ".join(advice)))
    repeats = bool(terms) and sum(_has(echoed, term) for term in terms) >= _ECHOED * len(terms)
    uses_its_code = any(is_identifier(word) and word in said for word in re.findall(r"[\w./-]*\w", " ".join(advice)))
    return repeats or uses_its_code or any(mentions_action(terms, deed) for deed in deeds)


def shares(lessons: Mapping[int, str], record: Sequence[Entry]) -> dict[int, float]:
    """By lesson id, how much of the run's outcome is that lesson's.

    If the run made no call or decision and repeated no lesson's words, every lesson gets the full outcome.
    """
    own = [entry for entry in record if entry.role == "assistant"]
    deeds = {deed for entry in own for deed in _deeds(entry)}
    said = fold("\n".join(entry.text[:_READ_CHARS] for entry in own))
    echoed = set(analyse(said))
    followed = {id_ for id_, text in lessons.items() if _was_followed(id_, text, deeds, said, echoed)}
    return {id_: 1.0 if id_ in followed or not (deeds or followed) else BYSTANDER for id_ in lessons}
