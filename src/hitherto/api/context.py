"""The prompt that `context` returns."""

from __future__ import annotations

from typing import Any

from hitherto.api.view import View
from hitherto.context import prompt as prompting
from hitherto.lessons import items, storage


class Context:
    """The next prompt. Render it for whichever provider gets it, or print it to read it."""

    budget: int
    lessons: list[storage.Lesson]
    """The lessons chosen for this turn, best first, even those that an earlier turn already shows."""

    def __init__(self, view: View, prompt: prompting.Prompt) -> None:
        self._prompt = prompt
        self.budget = prompt.budget
        self.lessons = items.recorded(view.space, prompt.frame.items)

    @property
    def tokens(self) -> int:
        """The most that any of the three renderings takes."""
        return self._prompt.tokens

    def __repr__(self) -> str:
        return f"<Context: {self.tokens:,} of {self.budget:,} tokens>"

    def __str__(self) -> str:
        return str(self._prompt)

    def to_openai(self) -> list[Any]:
        """The `messages` of a Chat Completions request."""
        return self._prompt.to_openai()

    def to_responses(self) -> list[Any]:
        """The `input` of a Responses request."""
        return self._prompt.to_responses()

    def to_anthropic(self) -> dict[str, Any]:
        """The `system` and `messages` of an Anthropic Messages request, with cache marks."""
        return self._prompt.to_anthropic()

    def explain(self) -> prompting.Explanation:
        """Tokens by tier, why each memory is there, and what was left out."""
        return self._prompt.explain()
