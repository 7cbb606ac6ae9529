"""Has the model check each claim in a call of its own, which shows nothing of how the claim was made.

Controls with known answers are mixed in. A model that gets one wrong is not believed about the rest.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Literal, NamedTuple
from zlib import crc32

from hitherto.models.llm import BadAnswer

Verdict = Literal["supported", "temporary", "denied", "imagined", "misattributed", "unsupported"]
ACCEPTED = ("supported", "temporary")
REASONS: Mapping[Verdict, str] = {
    "denied": "the person says otherwise",
    "imagined": "it is a question, a wish or a pretence",
    "misattributed": "it is someone else's",
    "unsupported": "the conversation does not show it",
}

_CONTROL_CONVERSATION = (
    "Kit: \"I teach chemistry. I don't live in Porto, my brother does. We've put Redis in front of the database. "
    'One day I would love a greyhound."'
)
CONTROLS = {
    "Kit / job: teach chemistry. Kit is a chemistry teacher.": True,
    "Kit / home: Porto. Kit lives in Porto.": False,
    "No longer true: Kit / uses: Postgres. Kit uses Postgres.": False,
    "Kit / pet: greyhound. Kit has a greyhound.": False,
}


class Claim(NamedTuple):
    conversation: int
    text: str


@dataclass
class Judged:
    number: int
    verdict: Verdict


@dataclass
class Verdicts:
    verdicts: list[Judged]


def instructions() -> str:
    return files(__package__).joinpath("verification.md").read_text(encoding="utf-8")


def with_controls(claims: Sequence[Claim], conversation: int) -> list[Claim]:
    """Shuffled, but the same each time, so that an answer can be cached."""
    every = {*claims, *(Claim(conversation, text) for text in CONTROLS)}
    salt = "".join(claim.text for claim in claims)
    return sorted(every, key=lambda claim: (crc32(ascii(claim.text + salt).encode()), claim))


def request(shown: str, claims: Sequence[Claim], control: int) -> str:
    """`shown` is the known facts and the conversations, and `control` the number of the controls' conversation."""
    listed = (f"{number}. (Conversation {claim.conversation}) {claim.text}" for number, claim in enumerate(claims, 1))
    return "\n".join([shown, "", f"Conversation {control}", _CONTROL_CONVERSATION, "", "Claims:", *listed])


def verdicts(answer: Verdicts, claims: Sequence[Claim], control: int) -> dict[Claim, Verdict]:
    """Raises `BadAnswer` if a claim has no verdict or a control has the wrong one."""
    given = {each.number: each.verdict for each in answer.verdicts}
    if not all(number in given for number in range(1, len(claims) + 1)):
        raise BadAnswer("the model left some facts unchecked")
    found = {claim: given[number] for number, claim in enumerate(claims, 1)}
    if any((found[Claim(control, text)] in ACCEPTED) != is_true for text, is_true in CONTROLS.items()):
        raise BadAnswer("the model misjudged a claim with a known answer, so it is too weak to learn facts with")
    return found
