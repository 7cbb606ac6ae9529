"""Builds the inspector's addresses, and checks the ones that a request asks to go back to."""

from collections.abc import Mapping
from urllib.parse import parse_qsl, urlencode


def address(path: str, query: Mapping[str, object]) -> str:
    given = urlencode({name: value for name, value in query.items() if value is not None}, doseq=True)
    return f"{path}?{given}" if given else path


def local(given: str, **changes: object) -> str:
    """A page of this server, whatever was given, with some of its query changed."""
    path, _, query = given.partition("?")
    is_ours = path.startswith("/") and path.isascii() and all(step.isalnum() for step in path.split("/")[1:])
    return address(path if is_ours else "/", {**dict(parse_qsl(query)), **changes})
