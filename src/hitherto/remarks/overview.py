"""The remarks that say most about a person, whatever the turn is about."""

import re

import numpy as np

from hitherto.kinds import Evidence
from hitherto.log import entries
from hitherto.remarks import storage
from hitherto.store import Tx

LIKELY = 0.4
"""How likely a remark must be to tell something lasting about its writer."""
_CONSIDERED = 200
_PREFERS = re.compile(r"I (?:\w+ )?prefer\b", re.IGNORECASE)
"""It says itself that it lasts. The classifiers follow the topic, and miss one such as the length of answers."""


def most_telling(tx: Tx, most: int) -> list[Evidence]:
    """Oldest first. Where several people write, none of them is the space's person."""
    state = storage.read_state(tx)
    if not state.batch or tx.settings.get("many_people"):
        return []
    records = storage.Cache().records(tx, state)
    if len(set(records["speaker"].tolist()) - {0}) > 1:
        records = records[records["speaker"] == 0]
    worth = records["telling"] * records["lasting"]
    # The records' own order depends on when they were read, so it must not settle a tie.
    ranked = np.lexsort((records["start"], -records["entry"], -worth))[: max(most, _CONSIDERED)]
    found = {entry.id: entry for entry in entries.by_ids(tx, set(records["entry"][ranked].tolist()), payloads=False)}
    best: dict[str, tuple[float, int, int]] = {}
    for record, likelihood in zip(records[ranked], worth[ranked], strict=True):
        if entry := found.get(int(record["entry"])):
            quote = entry.text[record["start"] : record["end"]]
            if likelihood >= LIKELY or _PREFERS.match(quote):
                best.setdefault(quote, (record["at"], entry.id, record["start"]))
    return [Evidence(best[quote][1], quote) for quote in sorted(list(best)[:most], key=lambda quote: best[quote])]
