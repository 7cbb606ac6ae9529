"""Whether the words of a status say that something is well or in trouble."""

import re
from enum import IntEnum
from functools import lru_cache

from hitherto import lazy


class Health(IntEnum):
    WELL = 0
    UNKNOWN = 1
    TROUBLED = 2


_OVER = lazy.regex(
    r"\b(?:recovered|resolved|restored|repaired|fixed|cleared|back (?:up|in|on|online|to)|returned to)\b"
)
_DENIED = lazy.regex(r"\b(?:no|not|0|without) (?:\w+ )?(?:errors?|faults?|fail\w+|problems?|issues?|alerts?)\b")
_WELL = (
    "ok|okay|up|ready|running|healthy|active|online|available|normal|fine|good|green|idle|alloc|allocated|mixed"
    "|pass|passed|passing|success|succeeded|successful|complete|completed|done|operational|reachable|in service"
)
_TROUBLE = lazy.regex(
    r"\b(?:down|fail\w*|err|errors?|fault\w*|crash\w*|lost|dead|broken|bad|critical|fatal|panic|offline|degraded"
    r"|drain\w*|evicted|killed|oom\w*|time ?out|timed out|refused|denied|rejected|missing|stuck|blocked|overdue|red"
    r"|corrupt\w*|exception|warn\w*|firing|problems?|outage|flaky|back ?off|out of \w+"
    r"|alert(?:s|ing|name)?|alarms?|incidents?|cordoned|quarantined"
    rf"|(?:not |un|in)(?:{_WELL}))\b"
)
_IS_WELL = lazy.regex(rf"\b(?:{_WELL})\b")
_WORD_BREAK = lazy.regex(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|_")


@lru_cache(maxsize=4096)
def health(text: str) -> Health:
    words = _WORD_BREAK.sub(" ", text).lower()
    if _OVER.search(words) and not re.search(r"\b(?:not|never|be) (?:\w+ )?(?:re\w+ed|fixed|cleared|back)\b", words):
        return Health.WELL
    if _TROUBLE.search(rest := _DENIED.sub("ok", words)):
        return Health.TROUBLED
    return Health.WELL if _IS_WELL.search(rest) else Health.UNKNOWN
