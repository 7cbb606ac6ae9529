"""How a prompt shows large observations: whole once in a frame, and then by their changes."""

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache

from hitherto.context import markup
from hitherto.context.costs import TokenCosts
from hitherto.log import Entry, observations
from hitherto.log.observations.overview import overview
from hitherto.text.times import when

LONGEST_CHAIN = 4
"""After this many lists of changes, the next observation also lists all changes since the last whole one."""
_CHARS_A_TOKEN = 3
_CHANGES_TOKENS = 400
_FRAMING_TOKENS = 110


def is_large(entry: Entry) -> bool:
    return entry.difference is not None and entry.difference.is_large


def changes_of(entry: Entry) -> str | None:
    """None for an entry that is always shown whole."""
    return entry.difference.changes if entry.difference and entry.difference.is_large else None


def plan(
    entries: Sequence[Entry], after: int, whole: Collection[int], summed: Collection[int], clips: dict[int, int]
) -> tuple[list[int], dict[int, int]]:
    """Of each observer's newest observation after `after`: the ids to show whole, and for others, a base to diff with.

    `entries` are the frame's, and the other arguments say how its earlier prompts showed them.
    """
    observers: dict[str | None, list[Entry]] = {}
    for entry in entries:
        if entry.kind == "observation":
            observers.setdefault(entry.speaker, []).append(entry)
    as_whole, since = [], {}
    for seen in observers.values():
        if (newest := seen[-1]).id <= after or changes_of(newest) is None:
            continue
        base = next((each for each in reversed(seen) if each.id in whole or changes_of(each) is None), None)
        if base is None or (base.id > after and base.id in clips):
            as_whole.append(newest.id)
            continue
        start = max(base.id, *(each.id for each in seen if each.id in summed), 0)
        chain = [each for each in seen if each.id > start and changes_of(each)]
        is_partial = any(each.difference and each.difference.is_partial for each in chain)
        # Unchanged observations fold into one, and with them the changes to their ignored keys.
        has_gap = any(each.id > after and not each.data["changed"] for each in chain if each is not newest)
        if is_partial and base.id not in clips:
            as_whole.append(newest.id)
        elif len(chain) > LONGEST_CHAIN or has_gap:
            size = clips[base.id] * _CHARS_A_TOKEN if base.id in clips else len(base.text)
            if 3 * len(_summed(base, newest)) < size:
                since[newest.id] = base.id
            else:
                as_whole.append(newest.id)
    return as_whole, since


def _summed(base: Entry, entry: Entry) -> str:
    return _between(_Keyed(base), _Keyed(entry))


class _Keyed:
    """Wraps an entry as a cache key. It drops the entry once read, so the cache does not hold its text."""

    def __init__(self, entry: Entry) -> None:
        self.entry: Entry | None = entry
        self._key = (entry.id, len(entry.text), hash(entry.text))

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Keyed) and self._key == other._key

    def snapshot(self) -> observations.Snapshot:
        entry, self.entry = self.entry, None
        assert entry is not None
        return observations.snapshot(entry)


# A frame is rendered several times for each prompt.
@lru_cache(maxsize=64)
def _between(base: _Keyed, entry: _Keyed) -> str:
    return observations.compare(base.snapshot(), entry.snapshot()).written()[0]


@lru_cache(maxsize=8)
def _overview(entry: _Keyed) -> list[str]:
    return overview(entry.snapshot())


def note(
    entry: Entry, costs: TokenCosts, shown: Mapping[str, object], *, limit: int | None, whole: bool, base: Entry | None
) -> str:
    """The observation as a prompt holds it, within `limit` tokens. `shown` has its tag's attributes."""
    marker = f"\n[… clipped: open entry {entry.id} for the full text …]\n"
    room = None if limit is None else max(limit - 40, 24)

    def clipped(text: str, most: int | None) -> str:
        return text if most is None else costs.clip(markup.quote(text), most, marker)

    changes = changes_of(entry)
    if changes is not None and not whole:
        if base is None:
            own = clipped(changes or "Nothing.", room)
            return markup.tagged("observation", own, **shown, shows="what changed since the last one")
        half = None if room is None else max((room - _FRAMING_TOKENS) // 2, 12)
        own, summed = clipped(changes or "Nothing.", half), clipped(_summed(base, entry) or "Nothing.", half)
        first = markup.tagged("observation", own, **shown, shows="what changed since the last one")
        return f"{first}\n" + markup.tagged("changes", summed, shows=f"all that differs now from {when(base.local_at)}")
    latest = ""
    if changes and (room is None or room > 3 * _FRAMING_TOKENS):
        text = clipped(changes, min(_CHANGES_TOKENS, (room or 3 * _CHANGES_TOKENS) // 3))
        latest = "\n" + markup.tagged("changes", text, shows="what changed since the last one")
        room = None if room is None else room - costs.text(latest)
    if room is not None and room > _FRAMING_TOKENS and entry.difference and (lines := _overview(_Keyed(entry))):
        listed = _within(lines, room - 50, costs)
        ending = f"[… the rest is not shown: open entry {entry.id} for the full text …]"
        return markup.tagged("observation", "\n".join([*listed, ending]), **shown, shows="an overview") + latest
    return markup.tagged("observation", clipped(entry.text, room), **shown) + latest


def _within(lines: Sequence[str], room: int, costs: TokenCosts) -> list[str]:
    kept = []
    for line in lines:
        if (room := room - costs.text(markup.quote(line))) < 0:
            break
        kept.append(line)
    return kept
