"""Finds a literal text, in any letter case, wherever an entry or a row can hold it."""

import re
import unicodedata
from typing import Any

from hitherto.log.entries import Entry
from hitherto.text import scripts
from hitherto.values import unescaped

_STRUCTURE = ("role", "type")
_OPAQUE = ("id", "tool_call_id", "call_id", "tool_use_id", "signature", "encrypted_content")
_LONG_ENOUGH = 12
"""Ids and signatures are searched only for texts this long, since a shorter one could match by chance."""


def _folded(text: str) -> str:
    return text.lower() if text.isascii() else unicodedata.normalize("NFC", text.casefold())


class Needle:
    def __init__(self, text: str, *, whole_words: bool = False) -> None:
        self._text = _folded(text)
        self._pattern = scripts.whole_words(self._text) if whole_words else None
        self._skipped = _STRUCTURE if len(text) >= _LONG_ENOUGH else _STRUCTURE + _OPAQUE

    def in_text(self, text: str) -> bool:
        """Also inside JSON that is held as text, as a tool's arguments are."""
        for _ in range(3):
            if self._text in (folded := _folded(text)) and (not self._pattern or re.search(self._pattern, folded)):
                return True
            if "\\" not in text:
                break
            text = unescaped(text)
        return False

    def in_data(self, value: Any, *, keys: bool = False) -> bool:
        if isinstance(value, dict):
            return any(
                (keys and self.in_text(key)) or ((keys or key not in self._skipped) and self.in_data(item, keys=keys))
                for key, item in value.items()
            )
        if isinstance(value, list | tuple):
            return any(self.in_data(item, keys=keys) for item in value)
        return value is not None and not isinstance(value, bool) and self.in_text(str(value))

    def in_entry(self, entry: Entry) -> bool:
        said = [value for value in entry.data.values() if not isinstance(value, int | float)]
        return self.in_data([entry.text, entry.speaker, entry.key, entry.message, said]) or self.in_data(
            entry.metadata, keys=True
        )

    def without(self, text: str) -> str:
        """The text without the lines that contain the needle. Empty if the needle spans several lines."""
        kept = "\n".join(line for line in text.split("\n") if not self.in_text(line)).strip()
        return "" if self.in_text(kept) else kept
