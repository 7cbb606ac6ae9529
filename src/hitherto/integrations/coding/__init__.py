"""Memory for coding agents: Claude Code's hooks and settings, and AGENTS.md for the others."""

from hitherto import lazy

__getattr__ = lazy.submodules(__name__)
