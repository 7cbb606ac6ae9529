"""The templates, and the filters that turn stored values into something to read."""

from datetime import datetime, timedelta
from difflib import SequenceMatcher

from fastapi.responses import HTMLResponse, Response
from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context

from hitherto.server.inspector.charts import compact

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    # What is erased must not live on in the browser's cache.
    "Cache-Control": "no-store",
}
_TIME_FORMATS = {
    "full": "{0.day} {0:%b %Y, %H:%M}",
    "date": "{0.day} {0:%b %Y}",
    "day": "{0:%A} {0.day} {0:%B %Y}",
    "clock": "{0:%H:%M}",
    "exact": "{0.day} {0:%b %Y, %H:%M:%S %Z}",
    "zone": "{0:%Z}",
    "iso": "{0:%Y-%m-%d}",
}
_UNITS = {"day": 86_400, "hour": 3_600, "minute": 60}


@pass_context
def when(context: Context, moment: datetime, style: str = "full") -> str:
    """In the visitor's time zone."""
    visit = context["visit"]
    return _TIME_FORMATS[style].format(visit.date_of(moment) if style == "date" else visit.local(moment))


def duration(length: timedelta) -> str:
    seconds = length.total_seconds()
    unit, size = next((each for each in _UNITS.items() if seconds >= 2 * each[1]), ("second", 1))
    return count(round(seconds / size), unit)


def sentence(message: str) -> str:
    return message[:1].upper() + message[1:].removesuffix(".") + "."


def number(value: float) -> str:
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:.4f}" if 0 < value < 0.005 else f"{value:,.2f}"


def count(amount: int, one: str, many: str = "") -> str:
    return f"{amount:,} {one if amount == 1 else many or one + 's'}"


def clip(text: str, most: int | None) -> str:
    return text if most is None or len(text) <= most else text[:most].rstrip() + "…"


def diff(before: str, after: str) -> list[tuple[str, str]]:
    """Each line that changed and one on either side, with the HTML element that shows it."""
    old, new = before.splitlines(), after.splitlines()
    lines: list[tuple[str, str]] = []
    for group in SequenceMatcher(None, old, new).get_grouped_opcodes(1):
        lines += [("span", "⋯")] if lines else []
        for change, old_from, old_to, new_from, new_to in group:
            lines += [("span" if change == "equal" else "del", line) for line in old[old_from:old_to]]
            lines += [("ins", line) for line in new[new_from:new_to] if change != "equal"]
    return lines


_environment = Environment(
    loader=PackageLoader("hitherto.server.inspector"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.filters |= {each.__name__: each for each in (when, duration, sentence, number, count, clip, diff, compact)}


def render(template: str, status: int = 200, /, **values: object) -> Response:
    return HTMLResponse(_environment.get_template(template).render(values), status, _HEADERS)
