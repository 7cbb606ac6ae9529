"""A long list, a page at a time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Page(Generic[T]):
    rows: Sequence[T]
    number: int
    count: int


def page_of(rows: Sequence[T], number: int, size: int = 40) -> Page[T]:
    count = max(math.ceil(len(rows) / size), 1)
    number = min(max(number, 1), count)
    return Page(rows[(number - 1) * size : number * size], number, count)
