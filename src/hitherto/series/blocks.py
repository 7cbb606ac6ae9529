"""Blocks: the numbers of many series over one stretch of time, as arrays with a row per time and a column per path."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, compress, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

HOUR = 3_600
DAY = 24 * HOUR


@dataclass(frozen=True)
class Block:
    paths: list[str]
    starts: Array
    """When each row's first reading was taken, in seconds since the epoch."""
    ends: Array
    """When its last one was."""
    fields: dict[str, Array]
    """Each is NaN where a series has nothing."""

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, name: str) -> Array:
        return self.fields[name]

    def rows(self, chosen: Array | slice) -> "Block":
        fields = {name: values[chosen] for name, values in self.fields.items()}
        return Block(self.paths, self.starts[chosen], self.ends[chosen], fields)

    def columns(self, chosen: Array) -> "Block":
        """Those where `chosen` is true."""
        fields = {name: values[:, chosen] for name, values in self.fields.items()}
        return Block(list(compress(self.paths, chosen.tolist())), self.starts, self.ends, fields)

    def renamed(self, paths: list[str]) -> "Block":
        return Block(paths, self.starts, self.ends, self.fields)

    def of(self, paths: list[str]) -> "Block":
        """With exactly these columns."""
        if paths == self.paths:
            return self
        at = positions(self.paths, paths)
        padding = np.full((len(self), 1), np.nan)
        fields = {name: np.hstack([values, padding])[:, at] for name, values in self.fields.items()}
        return Block(paths, self.starts, self.ends, fields)


def positions(known: list[str], wanted: list[str]) -> Array:
    """Where each wanted path is among the known ones, or -1."""
    if known == wanted[: len(known)]:
        return np.append(np.arange(len(known)), np.full(len(wanted) - len(known), -1))
    index = dict(zip(known, range(len(known)), strict=True))
    return np.fromiter(map(index.get, wanted, repeat(-1)), dtype=np.intp)


def one_row(paths: list[str], at: float, fields: Mapping[str, Array]) -> Block:
    times = np.array([at], dtype=float)
    return Block(paths, times, times, {name: np.asarray(values, dtype=float)[None] for name, values in fields.items()})


def joined(blocks: Sequence[Block]) -> Block:
    """The rows of each in turn, with the columns of all."""
    paths = blocks[0].paths
    if any(block.paths != paths for block in blocks):
        paths = list(dict.fromkeys(chain.from_iterable(block.paths for block in blocks)))
    aligned = [block.of(paths) for block in blocks]
    return Block(
        paths,
        np.concatenate([block.starts for block in aligned]),
        np.concatenate([block.ends for block in aligned]),
        {name: np.concatenate([block[name] for block in aligned]) for name in aligned[0].fields},
    )


def side_by_side(blocks: Sequence[Block]) -> Block:
    """Blocks of the same times, as one."""
    fields = {name: np.hstack([block[name] for block in blocks]) for name in blocks[0].fields}
    return Block([path for block in blocks for path in block.paths], blocks[0].starts, blocks[0].ends, fields)


def previous(values: Array) -> Array:
    """For each cell, the nearest value above it in its column that is not NaN."""
    padded = np.vstack([np.full((1, values.shape[1]), np.nan), values[:-1]])[: len(values)]
    missing = np.isnan(padded)
    if not missing[1:].any():
        return padded
    rows = np.maximum.accumulate(np.where(missing, 0, np.arange(len(padded))[:, None]), axis=0)
    return np.take_along_axis(padded, rows, axis=0)


def highest(values: Array, rank: Array | int = 1) -> Array:
    """The value of that rank from the top, along the first axis and leaving out NaN. NaN if there are too few."""
    ordered = -np.sort(-values, axis=0)
    at = np.broadcast_to(rank, values.shape[1:])[None] - 1
    ranked = np.take_along_axis(ordered, np.clip(at, 0, len(values) - 1), axis=0)
    return np.where(at[0] < len(values), ranked[0], np.nan)


def present(values: Array) -> Array:
    """How many values along the first axis are not NaN."""
    return np.asarray((~np.isnan(values)).sum(axis=0))


def median(values: Array) -> Array:
    """Along the first axis, leaving out NaN: one of the values, and the lower of two in the middle."""
    return highest(values, present(values) // 2 + 1)
