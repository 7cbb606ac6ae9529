"""Running the product in other processes."""

import subprocess
import sys
import textwrap
from contextlib import contextmanager


@contextmanager
def child(code, *arguments):
    """A Python process with `Memory` and `sys` imported. It is killed at the end of the block."""
    source = "import sys\nfrom hitherto import Memory\n" + textwrap.dedent(code)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-u", "-c", source, *map(str, arguments)], **pipes) as process:
        try:
            yield process
        finally:
            process.kill()
