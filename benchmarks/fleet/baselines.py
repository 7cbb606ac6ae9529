"""The prompts of three agents without hitherto that live through the same history.

They get every advantage that costs nothing: they skip unchanged observations too, keep the reason in each
tool call, and carry no memory tools, decisions or markup.
"""

import json

from hitherto.log.parts import Call, Result
from hitherto.models.tokenizer import O200k

MESSAGE_TOKENS = 5
TOKENIZER = O200k()


class Baselines:
    def __init__(self, instructions, budget, rule):
        self.instructions, self.budget = instructions, budget
        self.history = [self._priced(rule)]

    def _priced(self, text):
        return text, TOKENIZER.count([text])[0] + MESSAGE_TOKENS

    def wake(self, entries, tools, tokens):
        """Each agent's first prompt of this wake-up, if it would call its model. Adds what it sends to `tokens`."""
        seen, *rest = entries
        if not seen.data["changed"]:
            return {}
        definitions = [[tool.name, tool.description, tool.parameters_json_schema] for tool in tools]
        fixed = self._priced(self.instructions + json.dumps(definitions))[1]
        calls = {p.id: p for e in rest for p in e.parts if isinstance(p, Call) and not p.name.startswith("memory_")}
        acts = [f"{call.name}({call.arguments})" for call in calls.values()]
        acts += [e.text for e in rest if any(isinstance(p, Result) and p.call_id in calls for p in e.parts)]
        start, first = len(self.history), {}
        for step in filter(None, ([f"{seen.at:%Y-%m-%d %H:%M} {seen.text}"], acts)):
            self.history += map(self._priced, step)
            shown = {"stateless": self.history[start:], "window": self._window(fixed), "full history": self.history}
            tokens.update({name: fixed + sum(size for _, size in each) for name, each in shown.items()})
            first = first or {name: "\n".join(text for text, _ in each) for name, each in shown.items()}
        self.history.append(self._priced(rest[-1].text))
        return first

    def _window(self, spent):
        start = len(self.history)
        while start and (spent := spent + self.history[start - 1][1]) <= self.budget:
            start -= 1
        return self.history[start:]
