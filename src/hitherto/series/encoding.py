"""A block as bytes, without loss.

Numbers with few decimals become whole numbers, and each is stored as its difference from the one before, so that a
steady series takes almost nothing and a noisy one a byte or two a reading. Columns are compressed in groups, so that
reading one series of thousands inflates only its group.
"""

import json
from itertools import accumulate

import numpy as np
import zstandard

from hitherto.series.blocks import Array, Block, positions

_GROUP = 256
_MOST_DECIMALS = 6
_AS_BITS = 255
"""In place of a count of decimals: the numbers are kept as the bits of their floats."""
_LENGTH_BYTES = 4


def encode(block: Block) -> bytes:
    values = np.stack(list(block.fields.values()))
    groups = [_packed(values[..., at : at + _GROUP]) for at in range(0, len(block.paths), _GROUP)]
    header = [block.paths, block.starts.tolist(), block.ends.tolist(), list(block.fields), list(map(len, groups))]
    head = zstandard.compress(json.dumps(header).encode())
    return b"".join([len(head).to_bytes(_LENGTH_BYTES), head, *groups])


class Encoded:
    """A block whose paths and times are read at once, and its numbers when they are asked for."""

    def __init__(self, data: bytes) -> None:
        body = _LENGTH_BYTES + int.from_bytes(data[:_LENGTH_BYTES])
        paths, starts, ends, self._names, sizes = json.loads(zstandard.decompress(data[_LENGTH_BYTES:body]))
        self.paths: list[str] = paths
        self.starts, self.ends = np.array(starts, dtype=float), np.array(ends, dtype=float)
        self._data, self._offsets = data, list(accumulate(sizes, initial=body))

    def decode(self, paths: list[str] | None = None) -> Block:
        """All of it, or exactly those columns."""
        paths = self.paths if paths is None else paths
        at = positions(self.paths, paths)
        values = np.full((len(self._names), len(self.starts), len(paths)), np.nan)
        groups = at // _GROUP
        for group in np.flatnonzero(np.bincount(groups[at >= 0])).tolist():
            shape = (*values.shape[:2], min(_GROUP, len(self.paths) - group * _GROUP))
            wanted = np.flatnonzero(groups == group)
            packed = self._data[self._offsets[group] : self._offsets[group + 1]]
            values[..., wanted] = _unpacked(packed, shape, at[wanted] % _GROUP)
        return Block(paths, self.starts, self.ends, dict(zip(self._names, values, strict=True)))


def _decimals(values: Array) -> Array:
    """The fewest decimals that hold each row exactly."""
    found = np.full(len(values), _AS_BITS, dtype=np.uint8)
    left = np.flatnonzero(np.abs(values).max(axis=1, initial=0) < 2**62 / 10**_MOST_DECIMALS)
    for decimals in range(_MOST_DECIMALS + 1):
        rows = values[left]
        exact = (np.rint(rows * 10.0**decimals) / 10.0**decimals == rows).all(axis=1)
        found[left[exact]] = decimals
        if not len(left := left[~exact]):
            break
    return found


def _scales(decimals: Array) -> Array:
    return np.asarray(10.0 ** np.where(decimals == _AS_BITS, 0, decimals)[:, None])


def _packed(values: Array) -> bytes:
    rows = values.transpose(0, 2, 1).reshape(values.shape[0] * values.shape[2], values.shape[1])
    missing = np.isnan(rows)
    rows = np.ascontiguousarray(np.where(missing, 0.0, rows))
    decimals = _decimals(rows)
    as_bits = (decimals == _AS_BITS)[:, None]
    whole = np.where(
        as_bits, rows.view(np.int64), np.rint(np.where(as_bits, 0, rows) * _scales(decimals)).astype("<i8")
    )
    whole[:, 1:] -= whole[:, :-1].copy()
    # With the sign in the lowest bit, the high bytes of small differences are all zero, and are stored together.
    unsigned = ((whole << 1) ^ (whole >> 63)).astype("<i8")
    used = (int(unsigned.view("<u8").max(initial=0)).bit_length() + 7) // 8
    by_byte = unsigned.reshape(-1, 1).view(np.uint8).T[:used]
    return zstandard.compress(decimals.tobytes() + np.packbits(missing).tobytes() + by_byte.tobytes())


def _unpacked(packed: bytes, shape: tuple[int, ...], columns: Array) -> Array:
    fields, times, paths = shape
    data, count = np.frombuffer(zstandard.decompress(packed), dtype=np.uint8), fields * paths
    rows = (np.arange(fields)[:, None] * paths + columns).ravel()
    numbers_at = count + (count * times + 7) // 8
    decimals = data[:count][rows]
    missing = np.unpackbits(data[count:numbers_at], count=count * times).reshape(count, times)[rows]
    unsigned = np.zeros((len(rows), times), dtype=np.uint64)
    for place, of_byte in enumerate(data[numbers_at:].reshape(-1, count, times)):
        unsigned |= of_byte[rows].astype(np.uint64) << 8 * place
    whole = np.cumsum((unsigned >> 1).astype(np.int64) ^ -(unsigned & 1).astype(np.int64), axis=1)
    values = np.where((decimals == _AS_BITS)[:, None], whole.view(np.float64), whole / _scales(decimals))
    return np.where(missing, np.nan, values).reshape(fields, len(columns), times).transpose(0, 2, 1)
