"""OpenAI's o200k encoding, which ships in a package and needs no download.

toktok counts very fast, but takes over half a second to build its tables: as long as all the rest of a
timer's wake-up. So a process counts its first few pages here, looking merges up in a cached copy of the
vocabulary, and turns to toktok once that pays. Both give the same counts.
"""

import sqlite3
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import lru_cache
from pathlib import Path

import toktok
from platformdirs import user_cache_path

ENCODING = "o200k_base"
QUICK_START_CHARS = 300_000
_LONGEST_PIECE = 200

_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_PIECE = (
    rf"[^\r\n\p{{L}}\p{{N}}]?{_UPPER}*{_LOWER}+(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
    rf"|[^\r\n\p{{L}}\p{{N}}]?{_UPPER}+{_LOWER}*(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_NO_RANK = 1 << 30


class Vocabulary:
    """Byte-pair counting over ranks that stay on disk. Not safe to share between threads."""

    def __init__(self, path: Path) -> None:
        import regex

        self._pieces: Callable[[str], list[str]] = regex.compile(_PIECE).findall
        self._ranks = sqlite3.connect(f"{path.as_uri()}?immutable=1&mode=ro", uri=True, check_same_thread=False)
        self._rank = lru_cache(maxsize=None)(self._look_up)
        self._count_piece = lru_cache(maxsize=None)(self._merge)

    @staticmethod
    def save(path: Path) -> None:
        """Whole or not at all, whatever other processes are doing."""
        encoding = toktok._encoding(ENCODING)
        ranks = sorted((token, encoding.encode_single_token(token)) for token in encoding.token_byte_values())
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            with closing(sqlite3.connect(draft := Path(folder, path.name))) as database, database:
                database.execute("CREATE TABLE ranks (token BLOB PRIMARY KEY, rank INTEGER) WITHOUT ROWID")
                database.executemany("INSERT INTO ranks VALUES (?, ?)", ranks)
            draft.replace(path)

    def count(self, text: str) -> int:
        return sum(map(self._count_piece, self._pieces(text)))

    def close(self) -> None:
        self._ranks.close()

    def _look_up(self, token: bytes) -> int:
        row = self._ranks.execute("SELECT rank FROM ranks WHERE token = ?", (token,)).fetchone()
        return int(row[0]) if row else _NO_RANK

    def _merge(self, piece: str) -> int:
        if len(piece) > _LONGEST_PIECE:  # Merging is quadratic here.
            return _count_in_memory([piece])[0]
        whole = piece.encode()
        if self._rank(whole) != _NO_RANK:
            return 1
        parts = [whole[at : at + 1] for at in range(len(whole))]
        while len(parts) > 1:
            rank, at = min((self._rank(parts[at] + parts[at + 1]), at) for at in range(len(parts) - 1))
            if rank == _NO_RANK:
                break
            parts[at : at + 2] = [parts[at] + parts[at + 1]]
        return len(parts)


def _count_in_memory(texts: Sequence[str]) -> list[int]:
    return toktok.batch_count(texts, ENCODING, threads=1)


class Counter:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._chars_left = QUICK_START_CHARS
        self._vocabulary: Vocabulary | None = None

    def count(self, texts: Sequence[str]) -> list[int]:
        with self._lock:
            self._chars_left -= sum(map(len, texts))
            if self._chars_left >= 0:
                # The cache only saves time: where it cannot be written or read, toktok gives the same answer.
                with suppress(OSError, RuntimeError, sqlite3.Error):
                    self._vocabulary = self._vocabulary or Vocabulary(_cached_vocabulary())
                    return [self._vocabulary.count(text) for text in texts]
                self._chars_left = -1
            if self._vocabulary:
                self._vocabulary.close()
                self._vocabulary = None
        return _count_in_memory(texts)


def _cached_vocabulary() -> Path:
    folder = user_cache_path("hitherto").absolute()
    if not (path := folder / f"{ENCODING}.db").exists():
        folder.mkdir(parents=True, exist_ok=True)
        Vocabulary.save(path)
    return path


count = Counter().count
