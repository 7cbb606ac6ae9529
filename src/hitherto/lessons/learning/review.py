"""What code alone can tell from a run's record: its tool errors, how it went, and whether it makes an example."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from hitherto.kinds import is_request
from hitherto.lessons.experience import identifiers, steps
from hitherto.lessons.experience.steps import Step
from hitherto.log import Entry
from hitherto.log.parts import Call
from hitherto.oversight import outcomes
from hitherto.text.filler import is_filler
from hitherto.text.lines import one_line
from hitherto.values import to_json

WENT_WELL = 0.5
EXAMPLE_CALLS = 8


@dataclass(frozen=True)
class Review:
    record: Sequence[Entry]

    @cached_property
    def request(self) -> Entry | None:
        """The first turn that says what is wanted."""
        return next((e for e in self.record if is_request(e) and e.recall and not is_filler(e.text)), None)

    @cached_property
    def steps(self) -> list[Step]:
        return steps.steps(self.record)

    @cached_property
    def score(self) -> float | None:
        return outcomes.score_of(entry for entry in self.record if entry.kind == "outcome")

    @cached_property
    def check(self) -> tuple[Entry, float] | None:
        """The last tool error and a score: slight for an error, full for the same failing call repeated."""
        if not (failing := [step for step in self.steps if step.error]):
            return None
        is_stuck = max(Counter((step.call.name, step.call.arguments) for step in failing).values()) > 1
        return failing[-1].answered, -1.0 if is_stuck else -0.25

    @property
    def was_corrected(self) -> bool:
        return any(entry.kind == "outcome" and "correction_id" in entry.data for entry in self.record)

    @property
    def went_badly(self) -> bool:
        if self.score is not None:
            return self.score < 0
        return any(entry.kind == "feedback" for entry in self.record) or (
            self.check is not None and self.check[1] == -1
        )

    def surprise(self, usual: float) -> float:
        """From 0 to 3: how far it fell from the usual score, with failures ahead of all else."""
        score = self.score if self.score is not None else self.check[1] if self.check else usual
        return abs(score - usual) + self.went_badly

    @property
    def has_complaint(self) -> bool:
        """Whether anything in the record could say what was wrong."""
        noted = any(e.kind == "feedback" or (e.kind == "outcome" and e.data["note"]) for e in self.record)
        return noted or self.was_corrected or bool(self.check)

    @cached_property
    def personal_values(self) -> set[str]:
        """The ids, names and addresses that the run's calls were given or returned."""
        passed = [[steps.arguments(step.call), steps.returned(step)] for step in self.steps]
        return set(identifiers.personal_values(passed))

    @cached_property
    def example(self) -> str | None:
        """What the agent did in a run that went well, without ids.

        Text from outside is left out, since it could give orders.
        """
        if self.request is None or self.score is None or self.score < WENT_WELL:
            return None
        made = [step.call for step in self.steps if not step.error and steps.spelled(step.call.name) != "think"]
        calls = [self._shown(list(alike)) for _, alike in groupby(made, lambda call: call.name)]
        if len(calls) > EXAMPLE_CALLS:
            calls[3 : 4 - EXAMPLE_CALLS] = ["(more calls)"]
        lines = [f"{number}. {call}" for number, call in enumerate(calls, 1)]
        if decided := [entry for entry in self.record if entry.kind == "decision"]:
            because = decided[0].data["because"]
            lines.append(f"Because: {self._general(because, 160)}" if lines else self._general(decided[0].text, 300))
        replies = [e for e in self.record if e.kind == "message" and e.role == "assistant" and not is_filler(e.text)]
        if replies and not lines:
            lines.append(f"Replied: {self._general(max((e.text for e in reversed(replies)), key=len), 400)}")
        asked = [] if self.request.origin == "external" else [f"Asked: {self._general(self.request.text, 200)}"]
        return "\n".join(asked + lines) if lines else None

    def _general(self, text: str, limit: int) -> str:
        return one_line(identifiers.without_ids(one_line(text, 4 * limit), self.personal_values), limit)

    def _shown(self, alike: Sequence[Call]) -> str:
        """Calls of one tool in a row."""
        more = f", and {len(alike) - 1} more like it" if len(alike) > 1 else ""
        given = to_json(steps.arguments(alike[0])) if '"because"' in alike[0].arguments else alike[0].arguments
        return f"{alike[0].name}({self._general(given, 140)}){more}"


def tools_of(example: str) -> list[str]:
    return re.findall(r"^\d+\. ([^\s(]+)\(", example, re.MULTILINE)
