"""The systemd units, or the cron lines, that wake an agent and consolidate its memory at night."""

import re
import shlex
import zlib
from collections.abc import Sequence
from pathlib import Path

from hitherto.agent.config import Config, minutes_of
from hitherto.agent.report import EXIT_CODES
from hitherto.errors import InvalidInput

_NIGHTLY_HOUR = 3
_STARTUP_SECONDS = 120
"""How long after `limits.seconds` systemd kills the process."""


def systemd(config: Config, file: Path, command: Sequence[str]) -> dict[str, str]:
    """Unit files by name. `command` is the command line of one wake-up."""
    _check(file, *command)
    name = f"hitherto-{re.sub(r'[^A-Za-z0-9_-]+', '-', config.thread)[:100].strip('-') or 'agent'}"
    minutes = minutes_of(config.every)
    calendar = f"*:0/{minutes}" if minutes < 60 else f"0/{minutes // 60}:00" if minutes < 1440 else "daily"
    # These are recorded and retried by the next wake-up, so they should not leave the unit failed.
    passing = " ".join(str(EXIT_CODES[status]) for status in ("waiting", "limit", "outage"))
    waking = [f"TimeoutStartSec={int(config.limits.seconds) + _STARTUP_SECONDS}", f"SuccessExitStatus={passing}"]
    nightly = f"*-*-* {_NIGHTLY_HOUR:02}:{_nightly_minute(file):02}"
    return {
        f"{name}.service": _service(f"Wake {name}", file, command, waking),
        f"{name}.timer": _timer(f"Wake {name} every {config.every.strip()}", calendar),
        f"{name}-nightly.service": _service(f"Consolidate {name}", file, [*command, "--consolidate"], ["Nice=10"]),
        f"{name}-nightly.timer": _timer(f"Consolidate {name} every night", nightly),
    }


def cron(config: Config, file: Path, command: Sequence[str]) -> list[str]:
    _check(file, *command)
    minutes = minutes_of(config.every)
    times = f"*/{minutes} *" if minutes < 60 else f"0 */{minutes // 60}" if minutes < 1440 else "0 0"
    secrets = shlex.quote(str(_secrets(file)))
    # To cron, a bare % ends the command.
    line = f"set -a; [ ! -f {secrets} ] || . {secrets}; {shlex.join(command)}".replace("%", r"\%")
    return [f"{times} * * * {line}", f"{_nightly_minute(file)} {_NIGHTLY_HOUR} * * * {line} --consolidate"]


def _check(*words: object) -> None:
    if broken := [word for word in map(str, words) if re.search(r"[\x00-\x1f\x7f]", word)]:
        raise InvalidInput(f"a schedule cannot hold control characters: {broken[0]!r}")


def _secrets(file: Path) -> Path:
    return file.with_suffix(".env")


def _nightly_minute(file: Path) -> int:
    """A fixed minute for each agent, which spreads a machine's nightly passes over the hour."""
    return zlib.crc32(bytes(file)) % 60


def _quoted(word: str) -> str:
    escaped = word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%").replace("$", "$$")
    return escaped if re.fullmatch(r"[\w@+=:,./-]+", word) else f'"{escaped}"'


def _service(description: str, file: Path, command: Sequence[str], more: Sequence[str]) -> str:
    secrets = str(_secrets(file)).replace("%", "%%")
    service = ["Type=oneshot", f"EnvironmentFile=-{secrets}", f"ExecStart={' '.join(map(_quoted, command))}", *more]
    return "\n".join(["[Unit]", f"Description={description}", "", "[Service]", *service, ""])


def _timer(description: str, calendar: str) -> str:
    timer = [f"OnCalendar={calendar}", "AccuracySec=1s", "Persistent=true"]
    install = ["[Install]", "WantedBy=timers.target"]
    return "\n".join(["[Unit]", f"Description={description}", "", "[Timer]", *timer, "", *install, ""])
