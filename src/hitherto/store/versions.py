"""The schema's version: reading it, refusing what is not ours, and migrating."""

from pathlib import Path

from sqlalchemy import Column, Connection, MetaData, String, Table, inspect, select

import hitherto.store.access  # noqa: F401 - a store has the server's tables even where no server is installed
from hitherto.errors import StoreError
from hitherto.store.dialects import Dialect
from hitherto.store.schema import metadata

MIGRATIONS = Path(__file__).with_name("migrations")

# Taken from the files' names, because importing Alembic would double a timer's start-up time.
KNOWN = sorted(path.name[:4] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))
CURRENT = KNOWN[-1]

version_table = Table("hitherto_version", MetaData(), Column("version_num", String(32), primary_key=True))


def stored(connection: Connection, dialect: Dialect) -> str | None:
    """The store's version, or None for an empty database. Writes nothing."""
    tables = set(inspect(connection).get_table_names())
    if version_table.name not in tables:
        if foreign := tables & set(metadata.tables) if dialect.shares_database else tables:
            names = ", ".join(sorted(foreign)[:3])
            raise StoreError(f"{dialect.location} is not a hitherto store: it has other tables ({names})")
        return None
    version: str | None = connection.scalar(select(version_table.c.version_num))
    if version not in KNOWN:
        raise StoreError(
            f"{dialect.location} was written by a newer hitherto (schema {version}; this one knows "
            f"{CURRENT}) and was left untouched: upgrade hitherto"
        )
    return version


def upgrade(connection: Connection, dialect: Dialect) -> None:
    """Bring the schema up to date in the caller's transaction, so that a kill leaves the old one whole."""
    version = stored(connection, dialect)
    if version is None:
        metadata.create_all(connection, checkfirst=False)
        version_table.create(connection)
        connection.execute(version_table.insert().values(version_num=CURRENT))
    elif version != CURRENT:
        migrate(connection, CURRENT)


def migrate(connection: Connection, version: str) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection, "version_table": version_table.name})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, version)
