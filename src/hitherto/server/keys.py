"""API keys, and one-time sign-in links."""

import hashlib
import secrets
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, fields
from datetime import datetime, timedelta
from typing import Literal, get_args

from sqlalchemy import Connection, bindparam, or_, select

from hitherto.api.memory import Memory
from hitherto.errors import InvalidInput, NotFound
from hitherto.store.access import credentials as table
from hitherto.values import checked_name

Role = Literal["reader", "agent", "app", "operator"]
ROLES: tuple[Role, ...] = get_args(Role)
Kind = Literal["key", "link", "session"]

PREFIX = "hitherto_"
LONGEST = timedelta(days=36_500)
LINK_LASTS = timedelta(hours=24)


@dataclass(frozen=True)
class Key:
    """An API key's role and spaces. It does not hold the secret, so it is safe to show."""

    id: str
    name: str
    role: Role
    spaces: list[str] | None
    """None for every space, those made later included. A name that ends in `*` stands for all that start like it."""
    created_at: datetime
    expires_at: datetime | None = None
    revoked_at: datetime | None = None
    shared: list[str] = field(default_factory=list)
    """Spaces that it may let its own spaces read, without opening them."""

    def opens(self, space: str) -> bool:
        return self.spaces is None or _covers(self.spaces, space)


def _covers(names: Iterable[str], space: str) -> bool:
    return any(space.startswith(name[:-1]) if name.endswith("*") else space == name for name in names)


def may_share(key: Key, space: str) -> bool:
    return key.opens(space) or _covers(key.shared, space)


_KEYS = select(*(table.c[each.name] for each in fields(Key)))
_VALID = _KEYS.where(
    table.c.digest == bindparam("digest"),
    table.c.kind == bindparam("kind"),
    table.c.revoked_at.is_(None),
    or_(table.c.expires_at.is_(None), table.c.expires_at > bindparam("now")),
)


def digest_of(secret: str) -> str:
    # A secret is 256 random bits, so a slow password hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def valid(connection: Connection, secret: str, kind: Kind, now: datetime, *, lock: bool = False) -> Key | None:
    query = _VALID.with_for_update() if lock else _VALID
    row = connection.execute(query, {"digest": digest_of(secret), "kind": kind, "now": now}).first()
    return Key(*row) if row else None


def issue(connection: Connection, key: Key, kind: Kind) -> str:
    """Store a new secret's digest, and clear out the links and sessions that have expired."""
    secret = PREFIX + secrets.token_hex(32)
    connection.execute(table.delete().where(table.c.kind != "key", table.c.expires_at <= key.created_at))
    connection.execute(table.insert(), {**asdict(key), "kind": kind, "digest": digest_of(secret)})
    return secret


def _names(spaces: Iterable[str]) -> list[str]:
    return sorted({checked_name(each, "a space's name") for each in ([spaces] if isinstance(spaces, str) else spaces)})


def _checked(spaces: Iterable[str] | None) -> list[str] | None:
    if spaces is None:
        return None
    if names := _names(spaces):
        return names
    raise InvalidInput("a key needs at least one space")


class Keys:
    """The credentials of a whole store. They live in it, so every server honours a change at once."""

    def __init__(self, memory: Memory) -> None:
        memory._view.require("operator", "manage keys")
        self._database, self._now = memory._view.space.database, memory._view.space.now

    def create(
        self,
        name: str,
        role: Role,
        *,
        spaces: Iterable[str] | None,
        shared: Iterable[str] = (),
        expires_in: timedelta | None = None,
    ) -> tuple[Key, str]:
        """A new key, and its secret, which cannot be shown again. `spaces=None` opens every space.

        An app's or an operator's key may let its spaces read the `shared` ones, which it cannot open itself.
        """
        if role not in ROLES:
            raise InvalidInput(f"a key's role is one of {', '.join(ROLES)}, not {role!r:.40}")
        if expires_in is not None and not (isinstance(expires_in, timedelta) and timedelta(0) < expires_in <= LONGEST):
            raise InvalidInput(f"expires_in is a timedelta above zero and up to 100 years, not {expires_in!r:.60}")
        if (shared := _names(shared)) and role not in ("app", "operator"):
            raise InvalidInput(f"a key with the {role} role cannot share spaces: give it the app role")
        name, now = checked_name(name, "a key's name"), self._now()
        expires_at = None if expires_in is None else now + expires_in
        key = Key(secrets.token_hex(6), name, role, _checked(spaces), now, expires_at, shared=shared)
        with self._database.transaction(write=True) as connection:
            return key, issue(connection, key, "key")

    def list(self) -> list[Key]:
        """Every key, oldest first, revoked ones included."""
        with self._database.transaction(write=False) as connection:
            rows = connection.execute(_KEYS.where(table.c.kind == "key").order_by(table.c.created_at, table.c.id))
            return [Key(*row) for row in rows]

    def revoke(self, id: str) -> None:
        """End a key, and the browser sessions that it opened."""
        with self._database.transaction(write=True) as connection:
            # Waits for any sign-in with this key, so that the update below sees its session.
            if not connection.execute(_KEYS.where(table.c.id == id).with_for_update()).all():
                raise NotFound("this store has no key with that id: `hitherto keys list` shows them")
            live = table.update().where(table.c.id == id, table.c.revoked_at.is_(None))
            connection.execute(live.values(revoked_at=self._now()))

    def link(self, spaces: Iterable[str] | None = None) -> str:
        """The code of a link that signs one browser in, once, as the operator."""
        now = self._now()
        key = Key(secrets.token_hex(6), "sign-in link", "operator", _checked(spaces), now, now + LINK_LASTS)
        with self._database.transaction(write=True) as connection:
            return issue(connection, key, "link")

    def find(self, secret: str) -> Key | None:
        """What a key's secret allows, unless it is unknown, revoked or expired."""
        with self._database.transaction(write=False) as connection:
            return valid(connection, secret, "key", self._now())
