"""Cutting a text into passages, so that a hit costs only the tokens it needs."""

import re

# In characters of Latin text. A message up to WHOLE stays in one piece: it is one thought, and the
# embedder can read all of it. A longer one is cut into pieces of about a paragraph.
WHOLE = 1000
SHORTEST = 350
LONGEST = 700

# Places to cut, best first.
_BREAKS = [
    re.compile(pattern) for pattern in (r"\n\s*\n", r"\n", r"[.!?]\s|[。！？]|[}\]],", r"[,;:]\s|[，；、]", r"\s")
]


def split(text: str, whole: int = WHOLE) -> list[str]:
    """Verbatim pieces that cover the text, but for the white space between them."""
    text = text.strip()
    if not text:
        return []
    # Scripts that take more bytes a character also take more tokens.
    width = round(len(text.encode(errors="replace")) / len(text))
    if len(text) * width <= whole:
        return [text]
    shortest, longest = SHORTEST // width, LONGEST // width
    pieces, start = [], 0
    while len(text) - start > longest:
        # The last piece may be a little short, or there would be no room to find a break before it.
        latest = min(start + longest, max(len(text) - shortest, start + shortest * 5 // 4))
        end = _cut(text, start + shortest, latest)
        pieces.append(text[start:end].strip())
        start = end
    pieces.append(text[start:].strip())
    return [piece for piece in pieces if piece]


def _cut(text: str, earliest: int, latest: int) -> int:
    for pattern in _BREAKS:
        if found := pattern.search(text, earliest, latest):
            return found.end()
    return latest
