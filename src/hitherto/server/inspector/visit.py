"""One request to the inspector: its caller and space, and helpers that build its links and responses."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, tzinfo
from functools import cached_property, wraps
from typing import Annotated, Any
from urllib.parse import unquote, urlencode
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from fastapi import Depends, Request
from fastapi.responses import RedirectResponse, Response

from hitherto.api.memory import Memory
from hitherto.errors import InvalidInput
from hitherto.server import idempotency
from hitherto.server.access import Caller, CurrentCaller
from hitherto.server.inspector import forms
from hitherto.server.inspector.addresses import address, local
from hitherto.server.inspector.forms import Form, Refusal, Sent, Stale
from hitherto.server.inspector.html import render
from hitherto.values import glimpse

# `?done=` takes one of these keys rather than text, so that a link cannot put its own words on a page.
NOTICES = {
    "feedback": "Feedback sent. The agent's next prompt holds it.",
    "standing": "Sent as a standing instruction. Every prompt of this thread holds it.",
    "judged": "Outcome recorded.",
    "resolved": "Decision closed.",
    "approved": "Approved.",
    "refused": "Refused.",
    "acknowledged": "Alert acknowledged.",
    "saved": "Saved.",
    "removed": "Removed.",
    "corrected": "Corrected. The history keeps the mistake.",
    "pinned": "Pinned to every prompt.",
    "unpinned": "No longer pinned.",
    "restored": "Core restored. The history keeps what came between.",
    "revoked": "Revoked. Prompts that held it are rebuilt without it.",
    "ended": "The fact no longer holds. Its history keeps it.",
    "retired": "Retired. Prompts that held it are rebuilt without it.",
    "applied": "The changes are applied.",
    "rejected": "The changes are rejected.",
    "undone": "The changes are undone.",
}
CAUTIONS = {
    "unchanged": "Nothing was saved, because it already says that.",
    "repeated": "That had already gone through, so it was not done twice.",
    "outlived": "Undone, but not everything is as it was: something else keeps the changes that are marked below.",
}
ZONE_COOKIE = "hitherto_zone"


@dataclass(frozen=True)
class Visit:
    request: Request
    caller: Caller
    space: str
    memory: Memory

    @property
    def is_operator(self) -> bool:
        return self.caller.role == "operator"

    @property
    def notice(self) -> tuple[str, str] | None:
        """The tone and the words of what has just been done."""
        done = self.request.query_params.get("done", "")
        return ("good", NOTICES[done]) if done in NOTICES else ("warn", CAUTIONS[done]) if done in CAUTIONS else None

    @property
    def refusal(self) -> Refusal | None:
        return getattr(self.request.state, "refusal", None)

    @cached_property
    def zone(self) -> tzinfo:
        """The browser's, which the pages' script reports in a cookie. Without one, the space's."""
        with suppress(ZoneInfoNotFoundError, ValueError, OSError):
            return ZoneInfo(unquote(self.request.cookies.get(ZONE_COOKIE, "")))
        return ZoneInfo(name) if (name := self.memory.settings().time_zone) else UTC

    def day(self, typed: str) -> tuple[datetime, datetime]:
        """The first and the last moment of a day in the visitor's time zone."""
        try:
            day = date.fromisoformat(typed)
            first, last = (datetime.combine(day, each, self.zone).astimezone(UTC) for each in (time.min, time.max))
        except (ValueError, OverflowError):
            raise InvalidInput(f"a day is written as 2026-03-02, not {glimpse(typed)}") from None
        return first, last

    def local(self, moment: datetime) -> datetime:
        with suppress(OverflowError):  # The first and the last day of the calendar exist only in some zones.
            return moment.astimezone(self.zone)
        return moment

    def date_of(self, moment: datetime) -> date:
        """A date that was given without a time is stored as midnight UTC, and is that date everywhere."""
        return (moment if moment.timetz() == time(tzinfo=UTC) else self.local(moment)).date()

    @property
    def opening(self) -> str:
        """Python that opens this space, for the examples on empty pages."""
        store = self.memory._view.space.database.dialect.location
        space = "" if self.space == "default" else f", space={self.space!r}"
        return f"from hitherto import Memory\n\nmemory = Memory({store!r}{space})"

    @property
    def here(self) -> str:
        """The page on show. While a form is handled, the page that it was on."""
        return self.again() if self.request.method == "GET" else local(self._sent.page, space=self.space)

    def url(self, path: str, /, **query: object) -> str:
        """A page of this space."""
        return address(path, {"space": self.space} | query)

    def again(self, **changes: object) -> str:
        """This page, with some of its query changed."""
        return address(self.request.url.path, {**self.request.query_params, "done": None, **changes})

    def form(self, action: str, shown: object = None) -> Form:
        """A form of this page. `shown` is what it is about, for `require_unchanged`."""
        if (refusal := self.refusal) and forms.name_of(refusal.sent.action) == forms.name_of(action):
            refusal.is_shown = True
            return Form(refusal, shown)
        return Form(None, shown)

    def has_seen(self, shown: object) -> bool:
        return self._sent.fields.get("seen") == forms.fingerprint(shown)

    def require_unchanged(self, shown: object, what: str) -> None:
        """Refuses a form from a page that showed something else."""
        if not self.has_seen(shown):
            raise Stale(f"{what} has changed since you opened the page")

    def page(self, template: str, status: int = 200, /, **values: object) -> Response:
        return render(template, self.refusal.status if self.refusal else status, visit=self, **values)

    def done(self, notice: str, path: str | None = None, /, **query: object) -> Response:
        """After a change, go to `path` or back to the form's page, and say what happened."""
        return RedirectResponse(self.url(path, **query, done=notice) if path else local(self.here, done=notice), 303)

    @property
    def _sent(self) -> Sent:
        sent: Sent = self.request.state.sent
        return sent


def once(handle: Callable[..., Response]) -> Callable[..., Response]:
    """For a route that a form posts to. The same form, sent again by a double click or a reload, does nothing more."""

    @wraps(handle)
    def handle_once(visit: Visit, **arguments: Any) -> Response:
        sent = visit._sent
        content = f"{sent.action}\n{urlencode(sent.fields)}".encode()
        attempt = idempotency.of_form(visit.memory, sent.fields.get("once", ""), content)
        responses: list[Response] = []
        attempt.changes(lambda memory: responses.append(handle(replace(visit, memory=memory), **arguments)))
        return responses[0] if responses else visit.done("repeated")

    return handle_once


async def sent_form(request: Request) -> Sent:
    fields = {name: text for name, text in (await request.form()).items() if isinstance(text, str)}
    return Sent(address(request.url.path, request.query_params), fields)


async def _keep_form(request: Request) -> None:
    if request.method == "POST":
        request.state.sent = await sent_form(request)


def spaces_of(caller: Caller) -> list[str]:
    """Those that the caller may open, even if nothing has been written to them yet."""
    return list(dict.fromkeys([*caller.spaces(), *(caller.key.spaces or ())]))


def _visit(request: Request, caller: CurrentCaller, _: Annotated[None, Depends(_keep_form)], space: str = "") -> Visit:
    if not space:
        usual, visible = request.app.state.space, spaces_of(caller)
        space = usual if usual in visible or not visible else visible[0]
    request.state.visit = visit = Visit(request, caller, space, caller.memory(space))
    return visit


CurrentVisit = Annotated[Visit, Depends(_visit)]
