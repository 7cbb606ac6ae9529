"""A synthetic PostgreSQL store: a little is written through the API, and its rows are then copied in SQL."""

from datetime import UTC, datetime, timedelta
from itertools import accumulate
from random import Random

import numpy as np
import psycopg

from benchmarks.growth.history import WordHashes
from hitherto import Memory
from hitherto.models.embedder import embedder_for
from hitherto.recall.index.cards import CARD
from hitherto.store.schema import metadata

CHANCE = Random(0)
VOCABULARY = ["".join(CHANCE.choices("bdfgklmnprstaeiou", k=7)) for _ in range(20_000)]
# As in real text, the nth word is about 1/n as common as the first.
WEIGHTS = list(accumulate(1 / n for n in range(1, len(VOCABULARY) + 1)))
THREAD, WRITTEN = 1_000, 5_000


class Hashes(WordHashes):
    """Passed off as the default model, so that a server searches these spaces by meaning too."""

    def __init__(self):
        self.id = embedder_for(None).id


def sentence(words=14):
    return " ".join(CHANCE.choices(VOCABULARY, cum_weights=WEIGHTS, k=words)) + "."


def talk(count, first=0):
    """A message a minute, from 1,000 days ago."""
    start = datetime.now(UTC) - timedelta(days=1000)
    return [
        {
            "role": ("user", "assistant")[n % 2],
            "content": sentence(),
            "at": start + timedelta(minutes=n),
            "metadata": {"ticket": n // 10},
        }
        for n in range(first, first + count)
    ]


def _copy(connection, table, where, first, last, changed):
    """The rows once for each `n`, with an expression in place of each `changed` column."""
    names = [column.name for column in metadata.tables[table].c]
    values = ", ".join(changed.get(name, "{}").replace("{}", f'"{name}"') for name in names)
    rows = f"generate_series({first}, {last}) AS n, LATERAL (SELECT * FROM {table} WHERE {where} OFFSET 0) AS copied"
    connection.execute(f"""INSERT INTO {table} ("{'", "'.join(names)}") SELECT {values} FROM {rows}""")


def small_spaces(store, count):
    """`person-1` and so on, of ten messages each. The store must be empty."""
    with Memory(store, space="person-1", embedder=Hashes()) as memory:
        memory.thread("chat").add(talk(10))
        memory.tend()
    with psycopg.connect(store) as connection:
        _copy(connection, "spaces", "id = 1", 2, count, {"id": "n", "name": "'person-' || n"})
        changed = {"space_id": "n", "terms": "replace({}::text, '''1x', '''' || n || 'x')::tsvector"}
        for table in metadata.tables.values():
            if "space_id" in table.c:
                _copy(connection, table.name, "space_id = 1", 2, count, changed)
        connection.execute("SELECT setval(pg_get_serial_sequence('spaces', 'id'), max(id)) FROM spaces")


def large_space(store, messages):
    """`large`. Each copy has the same texts, under later ids and times, other threads and other sketches."""
    with Memory(store, space="large", embedder=Hashes()) as memory:
        for first in range(0, WRITTEN, THREAD):
            memory.thread(f"chat-{first}").add(talk(THREAD, first), mode="append")
        memory.tend()
    copies = messages // WRITTEN - 1
    with psycopg.connect(store) as connection:
        space, ids = connection.execute("SELECT id, counter FROM spaces WHERE name = 'large'").fetchone()
        own = f"space_id = {space}"
        ((index,),) = connection.execute("SELECT indexdef FROM pg_indexes WHERE indexname = 'passages_by_term'")
        connection.execute("SET maintenance_work_mem = '1GB'; DROP INDEX passages_by_term")
        shifted = dict.fromkeys(
            ("id", "entry_id", "thread_id", "parent_id", "first_id", "last_id"), f"{{}} + n * {ids}"
        )
        shifted |= {"at": f"{{}} + n * interval '{WRITTEN} minutes'", "name": "{} || '-' || n", "label": "{} + n"}
        for table in ("threads", "entries", "summaries", "backlog", "entry_labels"):
            _copy(connection, table, own, 1, copies, shifted)
        shifted |= {
            "id": f"id + n * {WRITTEN}",
            "sketch": "('x' || encode(sha384(int4send(id * 1000 + n)), 'hex'))::varbit",
        }
        for table in ("passages", "passage_sketches", "passage_vectors"):
            _copy(connection, table, own, 1, copies, shifted)
        written = b"".join(card for (card,) in connection.execute(f"SELECT card FROM passage_cards WHERE {own}"))
        cards = np.frombuffer(written, CARD).copy()
        with connection.cursor().copy("COPY passage_cards (space_id, id, card, fade, trivial) FROM STDIN") as copy:
            for _ in range(copies):
                for column, by in {"id": WRITTEN, "entry": ids, "thread": ids, "at": 60 * WRITTEN, "shape": 1}.items():
                    cards[column] += by
                copy.write("".join(f"{space}\t{c['id']}\t\\\\x{c.tobytes().hex()}\t0\tf\n" for c in cards))
        last_id, last = ids * (copies + 1), WRITTEN * (copies + 1)
        connection.execute(
            f"""{index}; UPDATE spaces SET counter = {last_id} WHERE id = {space};
            UPDATE recall_state SET last = {last}, embedded = {last} WHERE {own};
            UPDATE learning_state SET cursor = {last_id}, summarised = {last_id} WHERE {own};
            UPDATE remark_state SET listed = {last_id} WHERE {own}"""
        )
