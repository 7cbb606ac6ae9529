"""What the operator steers and judges by: core, rules, decisions, outcomes, approvals and alerts."""

from hitherto import lazy

__getattr__ = lazy.submodules(__name__)
