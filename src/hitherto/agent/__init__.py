"""The scheduled runner behind `hitherto run`: one wake-up of an agent that a TOML file describes."""

from hitherto.agent.report import WakeUp
from hitherto.agent.runner import Runner

__all__ = ["Runner", "WakeUp"]
