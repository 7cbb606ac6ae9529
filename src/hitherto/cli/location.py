"""Which store and space a command works on, when its flags do not say."""

import tomllib
from pathlib import Path
from typing import Any

from hitherto.errors import InvalidInput
from hitherto.integrations.coding import files
from hitherto.integrations.coding.repository import recorded

CONFIG = Path("hitherto.toml")
AGENT = Path("agent.toml")
DEFAULTS = {"store": "hitherto.db", "space": "default", "model": None, "embedder": None}
_PLACE = ("store", "space", "embedder")


def _toml(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(files.read(file))
    except tomllib.TOMLDecodeError as error:
        raise InvalidInput(f"{file}: {error}") from error


def configured() -> dict[str, str]:
    """What hitherto.toml in the current folder sets."""
    found = _toml(CONFIG)
    for key, value in found.items():
        if key not in DEFAULTS:
            raise InvalidInput(f"{CONFIG}: {key} is not a setting: they are {', '.join(DEFAULTS)}")
        if not isinstance(value, str) or not value.strip():
            raise InvalidInput(f"{CONFIG}: {key} must be text in quotes, and not blank")
    return found


def given(**flags: str | None) -> dict[str, str]:
    """The flags that have a value, from the command line or the environment."""
    for name, value in flags.items():
        if value is not None and not value.strip():
            raise InvalidInput(f"--{name} is blank: give it a value, or leave it out")
    return {name: value for name, value in flags.items() if value is not None}


def settings(**flags: str | None) -> dict[str, Any]:
    """`Memory`'s arguments. Beside an agent, or in a repository that has a memory, that is the one meant."""
    agent = {key: value for key, value in _toml(AGENT).items() if key in _PLACE and isinstance(value, str)}
    named = configured() | agent | given(**flags)
    has_store = "store" in named or AGENT.exists() or Path(str(DEFAULTS["store"])).exists()
    installed = {} if has_store else recorded(Path.cwd())
    return DEFAULTS | installed | named
