"""The gate's checks on a request's path and headers, as pure functions."""

import ipaddress
import re
from collections.abc import Collection, Mapping
from urllib.parse import unquote

_HOST = re.compile(r"(?:\[(?P<v6>[0-9a-f:.]+)\]|(?P<name>[\w.-]+?)\.?)(?::\d+)?", re.ASCII)


def host_name(host: str) -> str | None:
    """A `Host` header without its port."""
    found = _HOST.fullmatch(host.strip().lower())
    return (found["v6"] or found["name"]) if found else None


def is_own_host(host: str, allowed: Collection[str]) -> bool:
    """DNS rebinding needs a name that the attacker controls, so addresses and `localhost` are always safe."""
    name = host_name(host)
    if name == "localhost" or name in allowed:
        return True
    try:
        ipaddress.ip_address(name or "")
    except ValueError:
        return False
    return True


def is_same_origin(headers: Mapping[str, str]) -> bool | None:
    """Whether one of this server's pages sent the request, or None if it did not come from a browser.

    Another port of this host counts as foreign: it is the same site, so the browser would send it our cookie.
    """
    if site := headers.get("sec-fetch-site"):
        return site in ("same-origin", "none")
    if origin := headers.get("origin"):
        return origin.partition("://")[2].lower() == headers.get("host", "").lower()
    return None


def routable(raw_path: bytes) -> str:
    """Decode a path, but keep `%2F` and `%25` encoded, so that a slash in a name does not split it."""
    segments = raw_path.decode(errors="replace").split("/")
    return "/".join(unquote(segment).replace("%", "%25").replace("/", "%2F") for segment in segments)
