"""Stores that last for one benchmark."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager

import psycopg
from sqlalchemy import make_url


@contextmanager
def empty_store(server: str | None, folder: str) -> Iterator[str]:
    name = f"growth_{uuid.uuid4().hex}"
    if not server:
        yield f"{folder}/{name}.db"
        return
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            yield make_url(server).set(database=name).render_as_string(hide_password=False)
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
