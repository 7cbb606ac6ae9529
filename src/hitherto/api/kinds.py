"""The one place that lists the kinds of memory."""

from hitherto.consolidation.kind import Consolidations
from hitherto.context.kind import Prompts
from hitherto.context.summaries.kind import Summaries
from hitherto.conversations.kind import Conversations
from hitherto.documents.kind import Documents
from hitherto.facts import storage as facts
from hitherto.facts.kind import Facts
from hitherto.kinds import Kind, tables_in
from hitherto.lessons.kind import Lessons
from hitherto.log import tables as log
from hitherto.models.tables import usage
from hitherto.oversight.kind import Oversight
from hitherto.recall import Index
from hitherto.recall.kind import Passages
from hitherto.remarks.kind import Remarks
from hitherto.series.kind import Series
from hitherto.store.access import receipts
from hitherto.things.kind import Things
from hitherto.things.observations import Observations
from hitherto.upkeep.upgrade import Upgrade


class Log(Kind):
    """What the other kinds are derived from. It is listed only so that every table has an owner."""

    name = "log"
    tables = (*tables_in(log), usage, receipts)


def registered(index: Index) -> tuple[Kind, ...]:
    """Earlier kinds get their floor first.

    The upgrade comes first, so that the others embed and offer what it adds. Observations come before the kinds that
    copy their changes, and consolidations read a proposal before core loses its lines. Prompts come last, because they
    must lose whatever the others withdraw.
    """
    kinds = (
        Log(),
        Observations(),
        Things(lambda tx: facts.aliases(tx)),
        Series(),
        Facts(index),
        Lessons(index),
        Passages(index),
        Remarks(index),
        Conversations(index),
        Consolidations(),
        Documents(index),
        Oversight(),
        Summaries(),
        Prompts(),
    )
    return (Upgrade(kinds), *kinds)
