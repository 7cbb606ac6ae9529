"""Installs the TypeScript package's tools and runs them. As a program, it generates the package's types again."""

import json
import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

from filelock import FileLock

from hitherto import Memory
from hitherto.server import create_app

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "clients" / "typescript"
GENERATED = PACKAGE / "src" / "generated"
INSTALL = Path.home() / ".cache" / "hitherto-node"
OLDEST_NODE = (22, 18)
"""The AI SDK needs 22, and from 22.18 Node runs TypeScript by itself."""


def lock():
    INSTALL.parent.mkdir(exist_ok=True)
    return FileLock(f"{INSTALL}.lock")


@cache
def binaries():
    """The folder of a recent Node: the machine's own, or else conda-forge's. None without either."""
    if (node := shutil.which("node")) and shutil.which("npm"):
        version = subprocess.run([node, "--version"], capture_output=True, text=True, check=True).stdout
        if tuple(map(int, version[1:].split(".")[:2])) >= OLDEST_NODE:
            return Path(node).parent
    with lock():
        if not (INSTALL / "bin" / "npm").exists():
            if not shutil.which("micromamba"):
                return None
            subprocess.run(["micromamba", "create", "-qy", "-p", INSTALL, "-c", "conda-forge", "nodejs=24"], check=True)
    return INSTALL / "bin"


def run(*command, stdin="", cwd=PACKAGE, **variables):
    """Returns what it printed."""
    env = os.environ | {"PATH": f"{binaries()}{os.pathsep}{os.environ['PATH']}", "NO_COLOR": "1"} | variables
    done = subprocess.run(command, input=stdin, cwd=cwd, env=env, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}"
    return done.stdout


def _when_changed(stamp, sources, *command):
    """Like a rule of make's, for test processes that run at the same time."""
    binaries()
    with lock():
        if not stamp.exists() or stamp.stat().st_mtime < max(source.stat().st_mtime for source in sources):
            run(*command)
            stamp.touch()


def install():
    stamp = PACKAGE / "node_modules" / ".installed"
    _when_changed(stamp, [PACKAGE / "package.json"], "npm", "install", "--no-audit", "--no-fund", "--prefer-offline")


def build():
    install()
    sources = [*PACKAGE.glob("src/**/*.ts"), *PACKAGE.glob("*.json")]
    _when_changed(PACKAGE / "dist" / ".built", sources, "npm", "run", "build")


def generate(folder):
    install()
    with Memory(":memory:") as memory:
        run("npm", "run", "generate", folder, stdin=json.dumps(create_app(memory).openapi()))


if __name__ == "__main__":
    if not binaries():
        raise SystemExit("this needs Node 22.18 or later, or micromamba to install it")
    generate(GENERATED)
