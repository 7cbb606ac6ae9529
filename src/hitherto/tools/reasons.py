"""Makes a tool that changes the world ask for its reason, so that each call to it is a recorded decision."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from pydantic import Field

from hitherto.api.run import Run
from hitherto.errors import InvalidInput
from hitherto.oversight import conditions, decisions
from hitherto.oversight.decisions import Decision
from hitherto.tools.schemas import Arguments, as_object, checked_type
from hitherto.values import to_json

NO_REASON = "no reason was given"
_MOST_MINUTES = 10 * 365 * 24 * 60


class Reason(Arguments):
    because: str
    """Why."""
    expect: str = ""
    """What should follow. A condition on the observation, like `queue < 100`, is checked for you."""
    check_after_minutes: float = Field(0, ge=0, le=_MOST_MINUTES)
    """When to check that."""

    def record(self, run: Run, what: str) -> Decision:
        expect = self.expect.strip()
        # An expectation without a time is checked at the next wake-up.
        wait = timedelta(minutes=self.check_after_minutes) if expect or self.check_after_minutes else None
        return run.decide(what, self.because, expect, wait, condition=expect if conditions.is_condition(expect) else "")


def with_reason(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """A tool's JSON Schema, with a required `because` and an optional expectation added to it."""
    added, own = Reason.parameters(), parameters.get("properties", {})
    if taken := sorted(own.keys() & added["properties"].keys()):
        raise InvalidInput(f"a tool that records its reason cannot have its own argument {taken[0]!r}: rename it")
    required = [*parameters.get("required", []), *added["required"]]
    return {**parameters, "type": "object", "properties": own | added["properties"], "required": required}


def split_reason(arguments: object) -> tuple[Reason, dict[str, Any]]:
    """What `with_reason` asked for, and the tool's own arguments. A missing reason does not stop the call."""
    own = as_object(arguments)
    given = {name: own.pop(name, None) for name in Reason.model_fields}
    because = str(given["because"] or "").strip()[: decisions.MAX_CHARS]
    return Reason.read(given | {"because": because or NO_REASON}), own


def describe_call(name: str, arguments: Mapping[str, Any]) -> str:
    listed = ", ".join(f"{key}={to_json(value):.200}" for key, value in arguments.items())
    return f"{name}({listed:.1000})"


def record_reason(run: Run, name: str, arguments: object) -> dict[str, Any]:
    """Record a call to a tool that was offered `with_reason` as a decision, and return the tool's own arguments.

    Call it before the tool, so that the reason is kept even if the process dies in there.
    """
    reason, own = split_reason(arguments)
    reason.record(checked_type(run, Run, "for an AsyncRun, use async_record_reason"), describe_call(name, own))
    return own
