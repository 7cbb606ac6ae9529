"""The English words that mark a sentence as a claim, a denial, a wish or a passing state."""

import re


def _any_of(*words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(words)})(?!\w)", re.IGNORECASE)


ENGLISH = _any_of("the|is|are|and|you|my|to|of|it|that|with|for|this|has|have|i|she|he|they|lives|works|uses")
TO_ASSISTANT = _any_of("please|always|never|from now on|answer|reply|respond|write|keep|don't|do not")
WITHOUT_I = _any_of("just|recently|finally|been|born|moved|went|living|working|as an?")
"""How people open a sentence about themselves when they leave the "I" out."""
ASKS_FOR_GOOD = _any_of(r"(?:can|could|would|will) you (?:please )?(?:always|never)")
"""Put as a question, and meant as a lasting preference."""
SOMEONE_ELSE = _any_of(
    r"(?:my|our) (?:\w+ )?(?:(?:boy|girl)?friend|wife|husband|partner|spouse|fianc[eé]e?|ex|sister|brother|sibling"
    r"|(?:grand|step)?(?:mother|mum|mom|ma|father|dad|pa|son|daughter|kid|child|children|parent)|baby|toddler"
    r"|aunt|uncle|cousin|niece|nephew|neighbou?r|(?:room|flat|house|team|class)mate|buddy|guest|landlord"
    r"|colleague|co-?worker|boss|manager|client|customer|student|patient)s?",
    # No list of people is whole, so the verb tells too.
    r"(?:my|our) (?!family)(?:[\w-]+ ){0,2}[\w-]+(?= (?:works|lives|drives|likes|loves|hates|prefers|was born)\b)",
    "he|she|they|you|your",
)
NAMING = re.compile(r"(?:'s name)?,? ?(?:is )?(?:called |named )?")
"""All that may stand between "my sister" and a value that is her name."""
WANTING = _any_of(r"(?:i|we) (?:\w+ )?(?:prefer|want|like)")
SUPPOSING = _any_of("if|suppose|imagine|pretend")
UNSURE = _any_of(
    SUPPOSING.pattern,
    "might|maybe|perhaps|wish|role-?play|hop(?:e|ing)|thinking (?:of|about)|considering|plan(?:ning)? to",
    "want(?:s|ed)? to|would like|i'd (?:love|like)|going to|gonna|used to|said|says|told",
)
NEGATED = _any_of(r"not|never|\w+n't")
LIKING = _any_of(
    "enjoys?|fan of|keen on|fond of|(?:crazy|passionate) about",
    r"interested in(?! (?:\w+ing )?(?:an?|the|this|that|my|your)\b)",  # Those open a request.
)
_MUCH = r"(?: (?:\w+ly|even|been|that|too|very|so|much|an?|big|huge)){0,3}"
NOT_LIKING = _any_of(
    rf"(?:not|never|\w+n't){_MUCH} (?:liked?|into|care for|{LIKING.pattern})",
    rf"(?:can'?t|cannot){_MUCH} (?:stand(?! (?:up|in|on|for)\b)|bear|abide)",
)
"""Denials in form, which state a dislike."""
ENDS = _any_of(
    "no longer|any ?more|stopped|quit|gave up|given up|left|dropped",
    "(?:switched|moved|migrated)(?: away)? (?:from|off)",
)
CHANGES = _any_of("now|moved|switched|changed|instead|new|renamed|actually|correction")
PASSING = _any_of(
    r"currently|right now|at the moment|today|tonight|this (?:morning|afternoon|evening|week)|so far|\d+ ?%",
    r"(?:is|are|am|\w+'[sm]) (?:now |still )?(?:at (?:step|epoch|\d+)|down|running|pending|stuck|visiting)",
)
VAGUE = _any_of("it|this|that|these|those|them|you|your|i|me|something|things?|stuff")
CLAUSE_END = re.compile(
    r"[;:]\s|\s[-–—]\s|,?\s(?:but|although|though|because|so|while)\s"
    r"|,?\sand\s(?=(?:i|my|we|he|she|they)\b)|,\s(?=(?:i|my|we|not|can|could|will|would|how|what|any)\b)",
    re.IGNORECASE,
)
