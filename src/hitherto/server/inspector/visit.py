"""One request to the inspector: its caller and space, and helpers that build its links and responses."""

from dataclasses import dataclass
from typing import Annotated
from urllib.parse import parse_qsl, urlencode

from fastapi import Depends, Form, Request
from fastapi.responses import RedirectResponse, Response
from pydantic import AfterValidator

from hitherto.api.memory import Memory
from hitherto.server.access import Caller, CurrentCaller
from hitherto.server.inspector.html import render

# `?done=` takes one of these keys rather than text, so that a link cannot put its own words on a page.
NOTICES = {
    "feedback": "Feedback sent. The agent's next prompt holds it.",
    "judged": "Outcome recorded.",
    "resolved": "Decision closed.",
    "approved": "Approved.",
    "refused": "Refused.",
    "acknowledged": "Alert acknowledged.",
    "saved": "Saved.",
    "restored": "Core restored. The history keeps what came between.",
    "revoked": "Revoked. Prompts that held it are rebuilt without it.",
    "ended": "The fact no longer holds. Its history keeps it.",
    "retired": "Retired. Prompts that held it are rebuilt without it.",
    "applied": "The changes are applied.",
    "rejected": "The changes are rejected.",
    "undone": "The changes are undone.",
}

# Browsers send every line end as CRLF, which would count twice against a limit.
Typed = Annotated[str, Form(), AfterValidator(lambda text: text.replace("\r\n", "\n").strip())]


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
    def notice(self) -> str | None:
        return NOTICES.get(self.request.query_params.get("done", ""))

    @property
    def here(self) -> str:
        """The page on show. After a refused form, the page that the form was on."""
        return self.again() if self.request.method == "GET" else self._back(None)

    def url(self, path: str, /, **query: object) -> str:
        """A page of this space."""
        return _address(path, {"space": self.space} | query)

    def again(self, **changes: object) -> str:
        """This page, with some of its query changed."""
        return _address(self.request.url.path, {**self.request.query_params, "done": None, **changes})

    def page(self, template: str, status: int = 200, /, **values: object) -> Response:
        return render(template, status, visit=self, **values)

    def done(self, notice: str, path: str | None = None) -> Response:
        """After a change, go to `path` or back to the form's page, and say what happened."""
        return RedirectResponse(self.url(path, done=notice) if path else self._back(notice), 303)

    def _back(self, notice: str | None) -> str:
        path, _, query = self.request.query_params.get("back", "").partition("?")
        is_ours = path.startswith("/") and all(step.isalnum() for step in path.split("/")[1:])
        return _address(path if is_ours else "/", {**dict(parse_qsl(query)), "space": self.space, "done": notice})


def _address(path: str, query: dict[str, object]) -> str:
    given = urlencode({name: value for name, value in query.items() if value is not None}, doseq=True)
    return f"{path}?{given}" if given else path


async def _keep_form(request: Request) -> None:
    """So that an error page can hand back what was typed."""
    if request.method == "POST":
        request.state.typed = await request.form()


def _visit(request: Request, caller: CurrentCaller, _: Annotated[None, Depends(_keep_form)], space: str = "") -> Visit:
    if not space:
        usual, visible = request.app.state.space, caller.spaces()
        space = usual if usual in visible or not visible else visible[0]
    request.state.visit = visit = Visit(request, caller, space, caller.memory(space))
    return visit


CurrentVisit = Annotated[Visit, Depends(_visit)]
