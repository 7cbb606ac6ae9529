"""Which store and space a command works on, when its flags do not say."""

from pathlib import Path
from typing import Any

from hitherto import files
from hitherto.errors import InvalidInput
from hitherto.integrations.coding import repository

CONFIG = Path("hitherto.toml")
AGENT = Path("agent.toml")
DEFAULTS = {"store": "hitherto.db", "space": "default", "model": None, "embedder": None}
_PLACE = ("store", "space", "embedder")


def configured() -> dict[str, str]:
    """What hitherto.toml in the current folder sets."""
    found = files.read_toml(CONFIG)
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
    """`Memory`'s arguments: the flags, then agent.toml, hitherto.toml, what `install` recorded, and the defaults.

    An agent's own memory is opened with the agent's clock, if it has one.
    """
    table = files.read_toml(AGENT)
    agent = {key: value for key, value in table.items() if key in _PLACE and isinstance(value, str)}
    named = configured() | agent | given(**flags)
    has_store = "store" in named or AGENT.exists() or Path(str(DEFAULTS["store"])).exists()
    installed = {} if has_store else repository.recorded(Path.cwd())
    chosen: dict[str, Any] = DEFAULTS | installed | named
    own = DEFAULTS | configured() | agent
    if "clock" in table and chosen["space"] == own["space"] and _is_same_store(chosen["store"], str(own["store"])):
        from hitherto.agent import config, runner

        chosen["clock"] = runner.prepare(config.load(AGENT, {}), AGENT)
    return chosen


def _is_same_store(one: str, other: str) -> bool:
    return one == other or Path(one).expanduser().resolve() == Path(other).expanduser().resolve()
