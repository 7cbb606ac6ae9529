"""Consolidation's progress, its changesets, and the work that is still to do."""

from sqlalchemy import BigInteger, Column, Double, Integer

from hitherto.store.schema import Json, String, Time, id_column, space_table

learning_state = space_table(
    "learning_state",
    # Consolidation has divided the log into episodes up to this entry.
    Column("cursor", BigInteger, nullable=False),
    # And the worker has prepared summaries up to this one.
    Column("summarised", BigInteger, nullable=False),
    # For processes that hold the lessons in memory: `stamp` moves when situations are added or credited,
    # and `epoch` is drawn afresh by any other change.
    Column("epoch", BigInteger, nullable=False),
    Column("stamp", BigInteger, nullable=False),
    Column("faded_at", Time),
    Column("lease_token", BigInteger),
    Column("lease_expires", Double),
    Column("lease_process", String),
    bookkeeping=True,
    versioned=True,
)


changesets = space_table(
    "changesets",
    id_column(),
    Column("kind", String, nullable=False),
    Column("at", Time, nullable=False),
    Column("status", String, nullable=False),
    Column("applied_at", Time),
    Column("reason", String, nullable=False),
    # Counts only. The changes themselves are the rows that carry its id.
    Column("tally", Json, nullable=False),
    Column("flag", String),
    bookkeeping=True,
)


# Episodes that still await some of consolidation's work.
backlog = space_table(
    "backlog",
    Column("task", String, primary_key=True),
    id_column("first_id"),
    Column("last_id", BigInteger, nullable=False),
    Column("thread_id", BigInteger),
    Column("run_id", BigInteger),
    Column("priority", Double, nullable=False),
    Column("failures", Integer, nullable=False),
)
