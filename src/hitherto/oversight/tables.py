"""Core. Rules, decisions, outcomes, approvals and alerts are entries of the log."""

from sqlalchemy import BigInteger, Boolean, Column, Index

from hitherto.store.schema import String, Time, id_column, space_table

# A section's text is its latest edit that is not void; an empty one removes the section.
core_edits = space_table(
    "core_edits",
    id_column(),
    Column("section", String, nullable=False),
    Column("text", String, nullable=False),
    Column("origin", String, nullable=False),
    Column("at", Time, nullable=False),
    Column("changeset_id", BigInteger),
    Column("void", Boolean, nullable=False),
    Index("core_edits_by_section", "space_id", "section", "id"),
    versioned=True,
)
