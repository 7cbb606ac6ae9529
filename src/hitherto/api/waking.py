"""Whether a wake-up is worth a call to the model, when a number's ordinary wobble is not."""

import logging
from collections.abc import Iterable
from datetime import timedelta

from hitherto.context import news
from hitherto.errors import InvalidInput
from hitherto.log import Entry, entries, observations
from hitherto.log.tables import entries as log
from hitherto.oversight import conditions
from hitherto.series import storage
from hitherto.store import Tx
from hitherto.values import glimpse

LONGEST_SLEEP = timedelta(hours=6)
_MOST_CONDITIONS = 100
_MOST_OBSERVERS = 20

logger = logging.getLogger("hitherto")


def reason(tx: Tx, thread_id: int, when: Iterable[str], longest_sleep: timedelta) -> str | None:
    """It completes the sentence "You were woken because"."""
    given = list(when) if isinstance(when, Iterable) and not isinstance(when, str) else [when]
    if len(given) > _MOST_CONDITIONS:
        raise InvalidInput(f"there are {len(given):,} conditions; the limit is {_MOST_CONDITIONS}")
    stated = [conditions.checked(each) for each in given]
    if not isinstance(longest_sleep, timedelta) or longest_sleep <= timedelta(0):
        raise InvalidInput(f"longest_sleep must be a timedelta above zero, not {glimpse(longest_sleep)}")

    seen = news.answered(tx, thread_id)
    seen_id, heads = seen.entry_id if seen else 0, storage.heads_of(tx, thread_id)
    reasons = [f"`{each}` is now true" for each in _newly_true(tx, thread_id, stated, seen_id)]
    for head in heads:
        if head.notable > seen_id:
            reasons.append("a number has drifted" if head.drifted == head.notable else "a number has jumped")
    # Until an old log has been read, wobble cannot be told from news.
    reasons += news.reasons(tx, thread_id, seen, counts_numbers=any(head.behind for head in heads))
    if seen and not reasons and tx.now - seen.at >= longest_sleep:
        return "you have slept for as long as you may, with nothing unusual"
    return " and ".join(dict.fromkeys(reasons)) or None


def _newly_true(tx: Tx, thread_id: int, stated: list[str], seen_id: int) -> list[str]:
    """Those that hold now, and did not in the observation before, or in the last one that the model answered."""
    if not stated:
        return []
    observed = (log.c.thread_id == thread_id, log.c.kind == "observation", entries.LIVE)
    last = entries.find(tx, *observed, limit=1, newest=True)
    if last and last[0].speaker and last[0].run_id:
        last = entries.find(tx, *observed, log.c.run_id == last[0].run_id, limit=_MOST_OBSERVERS, newest=True)
    found, unread = [], set(stated)
    for newest in {entry.speaker: entry for entry in last}.values():
        verdicts = {each: _holds(each, newest) for each in stated}
        unread -= {each for each, holds in verdicts.items() if holds is not None}
        if newest.id > seen_id and any(verdicts.values()):
            same = (*observed, log.c.speaker == newest.speaker, log.c.id <= seen_id)
            before = [
                observations.previous(tx, newest),
                next(iter(entries.find(tx, *same, limit=1, newest=True)), None),
            ]
            found += [each for each in stated if verdicts[each] and not all(e and _holds(each, e) for e in before)]
    for each in sorted(unread) if last else ():
        logger.warning("the observation lacks something that `%s` reads, so it cannot wake the model", each)
    return found


def _holds(condition: str, observation: Entry) -> bool | None:
    verdict = conditions.check(condition, observation.text, observation.data.get("identify", ()))
    return verdict.met if verdict else None
