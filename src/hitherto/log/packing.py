"""Keeps large observations out of entries' rows, each compressed against the one before it."""

import base64
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import bindparam

from hitherto.errors import StoreError
from hitherto.log.tables import observations as table
from hitherto.store import Tx
from hitherto.store.space import batches, prepared

LARGE = 1_000
"""In characters. A smaller observation is stored and indexed as it is."""
LONGEST_CHAIN = 48
"""Reading one observation takes at most this many decompressions."""
_MAX_BYTES = 128_000_000

_HURRIED = 2_000_000
"""From this many bytes, compression is quick rather than thorough, since the space's lock waits for it."""
_ASKED = table.c.entry_id.in_(bindparam("ids", expanding=True))
_CHAINS = prepared(table).where(
    table.c.chain_id.in_(prepared(table, table.c.chain_id).where(_ASKED).correlate(None)),
    table.c.entry_id <= bindparam("last"),
)


class Difference(NamedTuple):
    """How a large observation differs from the last one by the same observer."""

    previous_id: int | None = None
    changes: str | None = None
    """A line for each change. None if that would be no shorter than the observation."""
    is_partial: bool = False
    """Whether the lines leave out some of the numbers that moved."""
    is_large: bool = False
    """Whether prompts show its changes in its place."""


class Link(NamedTuple):
    chain_id: int
    base_id: int | None
    packed: str
    difference: Difference


@dataclass
class Chains:
    """Stored observations, still compressed. They are read from memory, so they outlive their transaction."""

    links: dict[int, Link]
    _last: tuple[int, bytes] = (0, b"")
    _texts: dict[int, str] = field(default_factory=dict)

    def text(self, entry_id: int) -> str:
        """Only the last few are kept, since a month of them can be gigabytes."""
        if (text := self._texts.get(entry_id)) is None:
            text = self.content(entry_id).decode(errors="replace")
            self._texts = dict([*self._texts.items()][-2:]) | {entry_id: text}
        return text

    def content(self, entry_id: int) -> bytes:
        last_id, content = self._last
        steps: list[str] = []
        at: int | None = entry_id
        while at is not None and at != last_id:
            if at not in self.links or len(steps) > len(self.links):
                raise StoreError(f"observation {entry_id} cannot be read: the one that it builds on is missing")
            steps.append(self.links[at].packed)
            at = self.links[at].base_id
        content = b"" if at is None else content
        for packed in reversed(steps):
            content = _decompressed(packed, content, entry_id)
        self._last = (entry_id, content)
        return content


def load(tx: Tx, entry_ids: Collection[int]) -> Chains:
    return Chains(
        {
            row.entry_id: Link(
                row.chain_id,
                row.previous_id if row.is_delta else None,
                row.packed,
                Difference(row.previous_id, row.changes, row.is_partial, row.is_large),
            )
            for ids in batches(entry_ids)
            for row in tx.run(_CHAINS, ids=ids, last=max(ids))
        }
    )


def store(tx: Tx, entry_id: int, text: str, difference: Difference) -> None:
    previous_id = difference.previous_id or 0
    chains = load(tx, [previous_id] if previous_id else [])
    is_delta = previous_id in chains.links and len(chains.links) < LONGEST_CHAIN
    row = {
        "entry_id": entry_id,
        "chain_id": chains.links[previous_id].chain_id if is_delta else entry_id,
        "is_delta": is_delta,
        "packed": _compressed(text.encode(), chains.content(previous_id) if is_delta else b""),
    }
    tx.insert(table, [row | difference._asdict()])


def stand_alone(tx: Tx, entry_id: int, text: str, difference: Difference) -> None:
    """Store an observation again without the one before it, which is being deleted."""
    values = {"is_delta": False, "packed": _compressed(text.encode(), b""), **difference._asdict()}
    tx.update(table, table.c.entry_id == entry_id, **values)


def _dictionary(base: bytes) -> Mapping[str, Any]:
    import zstandard

    return {"dict_data": zstandard.ZstdCompressionDict(base, zstandard.DICT_TYPE_RAWCONTENT)} if base else {}


def _compressed(content: bytes, base: bytes) -> str:
    import zstandard

    # The window and the tables must span both texts, or matches far back in the base are missed.
    bits = min(max((len(content) + len(base)).bit_length(), 12), 27)
    parameters = zstandard.ZstdCompressionParameters.from_level(
        7 if len(content) < _HURRIED else 1,
        enable_ldm=len(content) >= _HURRIED,
        window_log=bits,
        hash_log=min(bits, 22),
        chain_log=min(bits, 22),
        write_checksum=True,
    )
    packed = zstandard.ZstdCompressor(compression_params=parameters, **_dictionary(base)).compress(content)
    return base64.b64encode(packed).decode()


def _decompressed(packed: str, base: bytes, entry_id: int) -> bytes:
    import zstandard

    try:
        frame = base64.b64decode(packed, validate=True)
        if not 0 < zstandard.frame_content_size(frame) <= _MAX_BYTES:
            raise ValueError("it has no size that an observation could have")
        return zstandard.ZstdDecompressor(**_dictionary(base)).decompress(frame)
    except (ValueError, zstandard.ZstdError) as error:
        raise StoreError(f"observation {entry_id} is damaged: {error}") from error
