"""Ctrl-C ends the command at once and quietly, whatever it is waiting for."""

import os
import signal
import socket
import subprocess
import sys

import pytest

from hitherto import Memory
from tests.support.scripted import chatter

# The command as `python -m hitherto` starts it, interrupted when it first imports a heavy library.
WHILE_STARTING = """
import runpy, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(lambda event, about: event == "import" and about[0] == "typer" and signal.raise_signal(signal.SIGINT))
runpy.run_module("hitherto", run_name="__main__")
"""
PLAIN = WHILE_STARTING.replace("typer", "nothing")


def test_while_starting():
    done = subprocess.run([sys.executable, "-c", WHILE_STARTING, "--version"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (-signal.SIGINT, "")


@pytest.mark.parametrize(
    "command", [["remember", "A note", "--embedder=openai:m"], ["context", "main", "--budget=1000", "--model=openai:m"]]
)
def test_while_an_endpoint_hangs(sqlite_store, command):
    with Memory(sqlite_store) as memory:
        memory.thread("main").add(list(chatter(200)))
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(120)
        endpoint = {"OPENAI_BASE_URL": f"http://127.0.0.1:{silent.getsockname()[1]}/v1", "OPENAI_API_KEY": "unused"}
        arguments = [sys.executable, "-c", PLAIN, *command, f"--store={sqlite_store}"]
        with subprocess.Popen(arguments, env=os.environ | endpoint, stderr=subprocess.PIPE, text=True) as process:
            with silent.accept()[0]:
                process.send_signal(signal.SIGINT)
                errors = process.communicate(timeout=15)[1]  # Less than either request's own timeout.
            assert (process.returncode, "Traceback" in errors) == (130, False)
