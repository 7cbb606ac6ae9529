"""What the tests of the manual's examples share."""

import functools
import os
import re
import subprocess
from datetime import UTC, datetime
from pathlib import Path

from hitherto import Memory
from tests.support.processes import python

NOW = datetime(2026, 5, 4, 9, 0, tzinfo=UTC)
REWRITE = "HITHERTO_REWRITE_OUTPUTS"


def stop_the_clock(monkeypatch):
    """Every `Memory` that is given no clock reads `NOW`, so that an example prints the same each time."""
    open_store = Memory.__init__

    @functools.wraps(open_store)
    def open_at_now(self, *arguments, clock=None, **options):
        open_store(self, *arguments, clock=clock or (lambda: NOW), **options)

    monkeypatch.setattr(Memory, "__init__", open_at_now)


def printed(capsys):
    return re.sub(r" +$", "", capsys.readouterr().out, flags=re.MULTILINE)


def run_program(page, name, folder, **environment):
    """Run the page's `py` block whose first line gives that name, in a process of its own. Returns what it printed."""
    text = (Path(__file__).parents[2] / page).read_text("utf-8")
    [code] = re.findall(rf"^```py\n(# {re.escape(name)}.*?)^```$", text, re.MULTILINE | re.DOTALL)
    command = python(code)
    return subprocess.check_output(command, cwd=folder, env=os.environ | environment, text=True, timeout=120)


def check_or_rewrite(page, current):
    if os.environ.get(REWRITE):
        page.write_text(current, "utf-8")
    else:
        assert current == page.read_text("utf-8"), f"The output has changed. Run `make outputs`, or set {REWRITE}=1."
