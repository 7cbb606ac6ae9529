"""Puts a kept store in place, in whichever database is asked for."""

import gzip
from pathlib import Path

import psycopg


def unpack(release, store):
    database = "postgres" if "://" in store else "sqlite"
    if database == "postgres":
        with psycopg.connect(store) as connection:
            connection.execute(gzip.decompress((release / "postgres.sql.gz").read_bytes()))
    else:
        Path(store).write_bytes(gzip.decompress((release / "sqlite.db.gz").read_bytes()))
    return database
