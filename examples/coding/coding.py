"""A coding agent that keeps a repository's invariants in core, and learns from its test results.

    python examples/coding/coding.py

It works on a small repository in a temporary folder, whose tests really run, and so does the code that it
writes. The model is a script unless HITHERTO_MODEL names a real one.
"""

import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from pydantic_ai import Agent, ModelResponse, RunContext, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models.function import FunctionModel

from hitherto import Memory
from hitherto.integrations.pydantic_ai import HithertoCapability

INVARIANTS = "Money is a whole number of cents, never a float."
TESTS = """
import pricing

for name, function in vars(pricing).items():
    if callable(function):
        assert isinstance(function(1999), int), f"{name} must return whole cents"
        assert name in pricing.__all__, f"{name} is missing from __all__"
"""
TASKS = [f"Add a function {name} to the pricing module." for name in ("tax", "tip", "deposit")]


@dataclass
class Work:
    memory: Memory
    repository: Path
    task: str
    passes: list[bool] = field(default_factory=list)


def write_function(ctx: RunContext[Work], code: str) -> str:
    """Append code to pricing.py, and run the tests. A function takes an amount and returns one."""
    with (ctx.deps.repository / "pricing.py").open("a") as module:
        module.write(f"\n{code}\n")
    tests = subprocess.run([sys.executable, "-B", "tests.py"], cwd=ctx.deps.repository, capture_output=True, timeout=30)
    ctx.deps.passes.append(tests.returncode == 0)
    return "The tests pass." if tests.returncode == 0 else tests.stderr.decode().splitlines()[-1]


def note_lesson(ctx: RunContext[Work], lesson: str) -> str:
    """After a failed test, write down what would have avoided it."""
    ctx.deps.memory.acting_as("agent").lessons.add(lesson, when=ctx.deps.task)
    return "Noted. It is on probation until outcomes bear it out."


def script(messages, info):
    """Like a model, it knows only what its prompt says."""
    last = messages[-1].parts[0]
    if isinstance(last, ToolReturnPart):
        if not (missing := re.search(r"(\w+) is missing from __all__", last.content)):
            return ModelResponse([TextPart("Done.")])
        fix = ToolCallPart("write_function", {"code": f"__all__.append({missing[1]!r})"})
        return ModelResponse([fix, ToolCallPart("note_lesson", {"lesson": "List each new function in __all__."})])
    name = re.findall(r"Add a function (\w+)", last.content)[-1]
    code = f"def {name}(amount):\n    return amount {'//' if 'cents' in info.instructions else '/'} 10"
    if "List each new function" in last.content:
        code += f"\n__all__.append({name!r})"
    return ModelResponse([ToolCallPart("write_function", {"code": code})])


def main(repository):
    (repository / "pricing.py").write_text("__all__ = []\n")
    (repository / "tests.py").write_text(TESTS)
    model = os.environ.get("HITHERTO_MODEL") or FunctionModel(script)
    agent = Agent(model, instructions="You maintain a library.", deps_type=Work, tools=[write_function, note_lesson])
    with Memory(repository / "memory.db") as memory:
        memory.core.write("Invariants", INVARIANTS)
        for number, task in enumerate(TASKS, 1):
            work = Work(memory, repository, task)
            with memory.thread(f"task-{number}").run() as run:
                agent.run_sync(task, deps=work, capabilities=[HithertoCapability(memory, run, memory_tools=[])])
            # The outcome goes to the lessons that this run was shown.
            first_time = work.passes[:1] == [True]
            verdict = "passed first time" if first_time else "failed at first"
            run.outcome(1 if first_time else -1, source="check", note=f"The tests {verdict}")
            print(f"{task} The tests {verdict}.")
        for lesson in memory.lessons.list():
            print(f"Lesson ({lesson.status}; won {lesson.wins:.1f}, lost {lesson.losses:.1f}): {lesson.text}")


if __name__ == "__main__":
    os.environ.setdefault("PYDANTIC_AI_NO_BANNER", "1")
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
