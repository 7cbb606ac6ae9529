"""A worker's round of one space. Every step keeps its own progress in the store, so a round can be killed anywhere."""

from dataclasses import dataclass, field

from hitherto.consolidation import lease, passes, state
from hitherto.consolidation.changesets import Changeset
from hitherto.context.costs import TokenCosts
from hitherto.context.summaries.summariser import Summariser
from hitherto.context.tables import summaries
from hitherto.errors import Conflict, ModelError
from hitherto.log.tables import entries as log
from hitherto.models.llm import Llm
from hitherto.oversight import settings
from hitherto.recall import Index
from hitherto.store import Space, Tx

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


def tend(space: Space, index: Index, costs: TokenCosts, llm: Llm | None) -> Round:
    done = Round(embedded=index.embed_pending(space))
    with space.read() as tx:
        is_due, through = passes.is_due(tx, has_model=llm is not None), tx.counter
        salience_calls = _SALIENCE_CALLS if settings.read(tx).judge_salience else 0
        threads = _threads_to_summarise(tx, has_model=llm is not None)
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
            done.consolidation = passes.consolidate(space, index, llm, most_calls=MOST_CALLS)
            done.failures += filter(None, [done.consolidation.failure])
    except lease.Busy:
        done.busy = True
    return done


def _summarise(summariser: Summariser, threads: list[int], through: int, token: int, done: Round) -> None:
    for thread_id in threads:
        calls = summariser.calls
        summariser.mend(thread_id)
        summariser.extend(thread_id, through, whole_pieces=True)
        done.summaries = summariser.written
        if summariser.calls > calls:
            with summariser.space.write() as tx:
                lease.renew(tx, token)
    done.failures += filter(None, [summariser.failure])
    with summariser.space.write() as tx:
        state.save(tx, summarised=through)
