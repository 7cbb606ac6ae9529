"""What every form shares: it counts once, it knows what its page showed, and if refused it keeps what was typed."""

import hashlib
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import Form as Field
from pydantic import AfterValidator

from hitherto.errors import Conflict
from hitherto.server.inspector.addresses import address, local

FILTER = "filter"
"""The name of a page's form that only changes what it shows. Any other is named by where it is sent."""
FILTER_FIELDS = ("q", "on", "budget")
_CONTROLS = (
    "once",
    "seen",
    "approved",
    "met",
    "score",
    "about",
    "trigger",
    "standing",
    "pinned",
    "many",
    "recall",
    "confirmed",
)

# Browsers send every line end as CRLF, which would count twice against a limit.
Typed = Annotated[str, Field(), AfterValidator(lambda text: text.replace("\r\n", "\n").strip())]
Ticked = Annotated[bool, Field()]


class Stale(Conflict):
    """What a form was about has changed since its page was shown."""


def fingerprint(shown: object) -> str:
    return hashlib.sha256(repr(shown).encode(errors="replace")).hexdigest()[:32]


def name_of(action: str) -> str:
    path, _, query = action.partition("?")
    return address(path, {name: value for name, value in parse_qsl(query) if name not in ("space", "back")})


@dataclass(frozen=True)
class Sent:
    """A form as the browser sent it."""

    action: str
    fields: Mapping[str, str]

    @property
    def page(self) -> str:
        """The page that it was on."""
        query = dict(parse_qsl(self.action.partition("?")[2]))
        return local(query.get("back", ""), space=query.get("space"), done=None)

    @property
    def texts(self) -> dict[str, str]:
        return {name: text for name, text in self.fields.items() if text and name not in _CONTROLS}


@dataclass
class Refusal:
    """A form that did not go through, on its way back to its page."""

    sent: Sent
    status: int
    reason: str
    is_stale: bool = False
    is_shown: bool = False
    """Whether the page still has the form. If not, it shows the reason and the texts at its top."""


@dataclass(frozen=True)
class Form:
    """One form of the page that is being rendered."""

    refusal: Refusal | None
    shown: object
    once: str = field(default_factory=lambda: secrets.token_hex(16))

    @property
    def seen(self) -> str:
        """A form that comes back stays as old as its text, until the operator has been told what changed."""
        now = fingerprint(self.shown)
        return self.refusal.sent.fields.get("seen", now) if self.refusal and not self.refusal.is_stale else now

    def value(self, name: str, default: object = "") -> object:
        return self.refusal.sent.fields.get(name, default) if self.refusal else default

    def checked(self, name: str, default: bool = False) -> str:
        return "checked" if (name in self.refusal.sent.fields if self.refusal else default) else ""
