"""An observation that is too large for a prompt, as its totals, its counts and the items that stand out."""

from collections import Counter, defaultdict

from hitherto.log.observations.changes import described, dotted
from hitherto.log.observations.fields import Path
from hitherto.log.observations.states import states
from hitherto.log.observations.structure import Item, Snapshot
from hitherto.text.health import Health, health
from hitherto.text.names import mentions

_MANY = 20
_EXAMPLES = 3
_MOST_COUNTS = 8
_LONGEST_LINE = 400


def overview(snapshot: Snapshot) -> list[str]:
    """Lines, the most telling first. Empty unless the observation is mostly records."""
    records = [item for item in snapshot.items.values() if item.kind == "record"]
    if len(records) < max(_MANY, len(snapshot.items) // 2):
        return []
    groups: dict[Path, list[tuple[Item, str, Health]]] = defaultdict(list)
    for item in records:
        state = next(iter(states(item, snapshot)), None)
        verdict = state.health if state else Health.UNKNOWN
        telling = (part for part in (state.parts if state else ()) if health(part) is verdict and not mentions(part))
        groups[item.path[:1] if len(item.path) > 1 else ()].append((item, next(telling, "listed")[:60], verdict))
    counts, ranked = [], []
    for path, members in groups.items():
        tally = Counter(label for _, label, _ in members)
        # When many records share a state that is not trouble, only a few of them are listed.
        seen: Counter[str] = Counter()
        for item, label, verdict in members:
            seen[label] += 1
            if verdict is Health.TROUBLED or tally[label] <= _MANY or seen[label] <= _EXAMPLES:
                ranked.append(((-verdict, tally[label]), item))
        if len(members) > 1:
            listed = ", ".join(f"{count:,} {label}" for label, count in tally.most_common(_MOST_COUNTS))
            more = ", and others" if len(tally) > _MOST_COUNTS else ""
            counts.append(f"{dotted(path) or 'In all'}: {len(members):,} records ({listed}{more})")
    values = [item for item in snapshot.items.values() if item.kind != "record"]
    items = [*values[:_MANY], *(item for _, item in sorted(ranked, key=lambda each: each[0])), *values[_MANY:]]
    return [*counts[:_MANY], *(described(item)[:_LONGEST_LINE] for item in items)]
