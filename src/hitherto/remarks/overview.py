"""The remarks that say most about a person, whatever the turn is about."""

import numpy as np

from hitherto.kinds import Evidence
from hitherto.log import entries
from hitherto.remarks import storage
from hitherto.store import Tx

LIKELY = 0.4
"""How likely a remark must be to tell something lasting about its writer."""


def most_telling(tx: Tx, most: int) -> list[Evidence]:
    """Oldest first. Where several people write, none of them is the space's person."""
    state = storage.read_state(tx)
    if not state.batch or tx.settings.get("many_people"):
        return []
    records = storage.Cache().records(tx, state)
    if len(set(records["speaker"].tolist()) - {0}) > 1:
        records = records[records["speaker"] == 0]
    worth = records["telling"] * records["lasting"]
    best = records[[place for place in np.argsort(-worth, kind="stable")[:most] if worth[place] >= LIKELY]]
    found = {entry.id: entry for entry in entries.by_ids(tx, set(best["entry"].tolist()), payloads=False)}
    said = (
        Evidence(entry.id, entry.text[record["start"] : record["end"]])
        for record in np.sort(best, order=["at", "entry", "start"])
        if (entry := found.get(int(record["entry"])))
    )
    return list({each.quote: each for each in said}.values())
