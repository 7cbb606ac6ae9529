"""A worker's round of one space. Every step keeps its own progress in the store, so a round can be killed anywhere."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace

from hitherto import telemetry
from hitherto.consolidation import changesets, lease, passes, state
from hitherto.consolidation.changesets import Changeset
from hitherto.consolidation.passes import Consolidation
from hitherto.context.costs import TokenCosts
from hitherto.context.summaries.summariser import Summariser
from hitherto.context.summaries.tables import summaries
from hitherto.conversations import finder
from hitherto.conversations.kind import ON_FIRST_TURN
from hitherto.errors import Conflict, LeaseLost, ModelError
from hitherto.forgetting import fading, retention
from hitherto.kinds import Kind
from hitherto.log.tables import entries as log
from hitherto.models.llm import Llm
from hitherto.oversight import settings
from hitherto.recall import Index
from hitherto.store import Space, Tx, resting

MOST_CALLS = 50
"""For consolidation in one round, so that one busy space holds up no other and a kill wastes little."""
_SALIENCE_CALLS = 5


@dataclass
class Round:
    """What `memory.tend()` did."""

    embedded: int = 0
    summaries: int = 0
    consolidation: Changeset | None = None
    failures: list[str] = field(default_factory=list)
    busy: bool = False
    """Another process had the space, so it was left to that one."""


def _threads_to_summarise(tx: Tx, *, has_model: bool) -> list[int]:
    grown = tx.select(log, log.c.thread_id).where(log.c.id > state.read(tx).summarised, log.c.thread_id > 0)
    failed = tx.select(summaries, summaries.c.thread_id).where(summaries.c.failure.is_not(None))
    queries = (grown, failed) if has_model else (grown,)
    return sorted({id_ for query in queries for id_ in tx.execute(query.distinct()).scalars()})


def consolidate(
    space: Space,
    kinds: Sequence[Kind],
    llm: Llm | None,
    *,
    dry_run: bool = False,
    wait: float = 0,
    most_calls: float = math.inf,
) -> Changeset:
    """A consolidation, and then fading and retention, which must come after it has read the entries."""
    held = nullcontext(0) if dry_run else lease.held(space, wait=wait)
    with telemetry.operation("consolidate", space.name) as span, held as token:
        consolidation = Consolidation(space, kinds, llm, token)
        try:
            consolidation.examine(most_calls)
            report = consolidation.commit()
        except LeaseLost as error:
            span.fail(type(error).__name__)
            return Changeset(0, "consolidation", space.now(), "rejected", [], failure=str(error))
        span.records((None, str(change)) for change in report.changes)
        if dry_run:
            return report
        fading.fade(space, consolidation.current.cursor)
        if deleted := retention.enforce(space, kinds):
            with space.write() as tx:
                changesets.count(tx, report.id, deleted_entries=deleted)
    return replace(report, deleted_entries=deleted)


def _work(tx: Tx, kinds: Sequence[Kind], *, has_model: bool) -> tuple[bool, dict[int, bool]]:
    """Whether a consolidation is due, and the threads to summarise, with whether each one's conversation is over."""
    is_due = passes.is_due(tx, kinds, has_model=has_model) or fading.is_due(tx)
    over = finder.unsummarised(tx, ON_FIRST_TURN) if has_model and settings.read(tx).recent_conversations else []
    return is_due, {id_: id_ in over for id_ in [*over, *_threads_to_summarise(tx, has_model=has_model)]}


def _rest(space: Space, kinds: Sequence[Kind], *, has_model: bool) -> None:
    """If nothing is left to do, later rounds pass the space by until it is written to, or time brings work."""
    with space.read() as tx:
        if not tx.space_id or any(_work(tx, kinds, has_model=has_model)) or any(kind.is_behind(tx) for kind in kinds):
            return
        until = min([fading.next_due(tx), *(finder.next_over(tx, ON_FIRST_TURN) if has_model else ())])
    resting.rest(space, tx, until, has_model=has_model)


def tend(space: Space, kinds: Sequence[Kind], index: Index, costs: TokenCosts, llm: Llm | None) -> Round:
    done = Round(embedded=sum(kind.catch_up(space) for kind in kinds))
    with space.read() as tx:
        (is_due, threads), through = _work(tx, kinds, has_model=llm is not None), tx.counter
        salience_calls = _SALIENCE_CALLS if settings.read(tx).judge_salience else 0
    try:
        if threads:
            with lease.held(space, wait=0) as token:
                _summarise(Summariser(space, costs, llm), threads, through, token, done)
                for _ in range(salience_calls):
                    if llm is None or done.failures or not index.judge_salience(space, llm):
                        break
    except lease.Busy:
        done.busy = True
    except (ModelError, Conflict) as error:
        done.failures.append(str(error))
    try:
        if is_due and not done.busy:
            done.consolidation = consolidate(space, kinds, llm, most_calls=MOST_CALLS)
            done.failures += filter(None, [done.consolidation.failure])
    except lease.Busy:
        done.busy = True
    if not done.busy and not done.failures and not space.database.is_read_only:
        _rest(space, kinds, has_model=llm is not None)
    return done


def _summarise(summariser: Summariser, threads: dict[int, bool], through: int, token: int, done: Round) -> None:
    """`threads` says of each whether its conversation is over, and so is summarised to its end."""
    for thread_id, is_over in threads.items():
        calls = summariser.calls
        summariser.retry_failed(thread_id)
        summariser.extend(thread_id, through, whole_pieces=not is_over)
        done.summaries = summariser.written
        if summariser.calls > calls:
            with summariser.space.write() as tx:
                lease.renew(tx, token)
    done.failures += filter(None, [summariser.failure])
    with summariser.space.write() as tx:
        state.save(tx, summarised=through)
