"""Browser sessions. Each has the role and spaces of the key or link that opened it."""

from dataclasses import replace
from datetime import timedelta

from hitherto.api.memory import Memory
from hitherto.server.keys import Key, Kind, digest_of, issue, valid
from hitherto.store.access import credentials as table

LASTS = timedelta(days=7)


class Sessions:
    def __init__(self, memory: Memory) -> None:
        self._database, self._now = memory._view.space.database, memory.now

    def find(self, secret: str, kind: Kind = "session") -> Key | None:
        with self._database.transaction(write=False) as connection:
            return valid(connection, secret, kind, self._now())

    def open(self, secret: str, kind: Kind) -> str | None:
        """Trade a key, or use up a link, for the secret of a new session."""
        if self.find(secret, kind) is None:
            return None  # A wrong secret must not queue for the write lock.
        now = self._now()
        with self._database.transaction(write=True) as connection:
            # Locked, so that neither a second use of the link nor a revocation can slip in between.
            if (key := valid(connection, secret, kind, now, lock=True)) is None:
                return None
            ends = now + LASTS
            if kind == "link":
                connection.execute(table.delete().where(table.c.digest == digest_of(secret)))
            elif key.expires_at:
                ends = min(ends, key.expires_at)
            return issue(connection, replace(key, created_at=now, expires_at=ends), "session")

    def close(self, secret: str) -> None:
        if self.find(secret):
            with self._database.transaction(write=True) as connection:
                connection.execute(table.delete().where(table.c.digest == digest_of(secret)))
