"""Running the product in other processes."""

import subprocess
import sys
import textwrap
from contextlib import contextmanager


def python(code, *arguments):
    """The command that runs this code. Looking for garbage among its imports would take a quarter of its time."""
    no_collection = "import atexit, gc; gc.disable(); atexit.register(gc.freeze)\n"
    return [sys.executable, "-u", "-c", no_collection + code, *map(str, arguments)]


@contextmanager
def child(code, *arguments):
    """A Python process with `Memory` and `sys` imported. It is killed at the end of the block."""
    source = "import sys\nfrom hitherto import Memory\n" + textwrap.dedent(code)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(python(source, *arguments), **pipes) as process:
        try:
            yield process
        finally:
            process.kill()
