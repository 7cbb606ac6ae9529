"""Reads from a turn's shell commands whether its tests passed."""

import json
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from hitherto.log import Entry
from hitherto.log.parts import Call, Result, text_of
from hitherto.text.lines import without_colour

_WRAPPERS = r"""(?:(?:
    \w+=\S* | time | env | timeout\ \S+ | npx | bunx | (?:pnpm|yarn|bundle)\ exec
    | (?:uv|poetry|pdm|hatch|pipenv|coverage)\ run(?:\ --(?:with|group|extra|python|project|package)\ \S+|\ -\S+)*+
    | (?:\S*/)?python[\d.]*\ -m
)\ )*"""
_RUNNERS = r"""(?:\S*/)?(?:
    pytest | py\.test | unittest | tox | nox | jest | vitest | mocha | rspec | phpunit | ctest | cargo\ nextest
    | (?:cargo|go|dotnet|swift|mix|deno|bazel|flutter|dart|hatch|rake|rails|playwright)\ test | node\ --test
    | (?:npm|pnpm|yarn|bun)(?:\ run)?\ test(?::\S+)? | (?:make|just|mvnw?|gradlew?)(?:\ \S+)*?\ (?:tests?|check|verify)
    | (?:python[\d.]*\ )?(?:\S*/)?manage\.py\ test
)"""
_TEST = re.compile(rf"{_WRAPPERS}{_RUNNERS}(?:\ |$)", re.VERBOSE)
_RUNS_NOTHING = {"--help", "-h", "--version", "--collect-only", "--co", "--no-run", "--list", "--listTests"}
_FAILED = re.compile(
    r"\b[1-9]\d* (?:failed|failing|failures?)\b|\b[1-9]\d* errors? in \d|^(?:--- )?FAIL(?:ED)?\b", re.M
)
_PASSED = re.compile(r"\b[1-9]\d* (?:passed|passing)\b|\b0 failures\b|^OK\b|^ok\s+\S+\s+[\d(]", re.M)
_STATUS = re.compile(r"(?:Error: )?Exit code (\d+)")
_MAX_COMMAND_CHARS = 2000
_SUMMARY_CHARS = 4000


@dataclass(frozen=True)
class Verdict:
    call_id: str
    passed: bool
    note: str


def last(turn: Sequence[Entry]) -> Verdict | None:
    """The result of the turn's last test run. Earlier failures in the turn do not count."""
    commands, verdict = {}, None
    for part in (part for entry in turn for part in entry.parts):
        if isinstance(part, Call) and part.name == "Bash":
            arguments = json.loads(part.arguments)
            if not arguments.get("run_in_background"):
                commands[part.id] = str(arguments.get("command"))
        elif isinstance(part, Result) and (command := commands.get(part.call_id)):
            output = text_of(part.parts)
            if (passed := judge(command, output, part.is_error)) is not None:
                # The last line is the runner's summary. The rest is in the log, beside the command.
                summary = without_colour(output.strip().rpartition("\n")[2]).strip("= ")[:200]
                note = f"Tests {'passed' if passed else 'failed'}: {command[:200]}\n{summary}".strip()
                verdict = Verdict(part.call_id, passed, note)
    return verdict


def judge(command: str, output: str, is_error: bool) -> bool | None:
    """Whether tests passed. None if the command ran none, or if there is no telling."""
    steps = _steps(command)
    tests = [n for n, words in enumerate(steps) if _TEST.match(" ".join(words)) and not _RUNS_NOTHING & set(words)]
    status = _STATUS.match(output)
    # Refused, interrupted, killed, timed out or not installed: none of these says whether the tests pass.
    if not tests or (is_error and not (status and int(status[1]) < 124)) or "running in background" in output[:200]:
        return None
    if tests[-1] == len(steps) - 1 and len(tests) == 1:
        return not is_error
    # After a pipe or a semicolon, the status is another command's.
    summary = without_colour(output[-_SUMMARY_CHARS:])
    if _FAILED.search(summary):
        return False
    if tests[-1] == len(steps) - 1:
        return not is_error
    return True if _PASSED.search(summary) else None


def _steps(command: str) -> list[list[str]]:
    """The words of each simple command. A script, or one that writes a here-document, has none."""
    if len(command) > _MAX_COMMAND_CHARS or "<<" in command:
        return []
    words = shlex.shlex(re.sub(r"\d?>&\d|&>|\\\n", " ", command), posix=True, punctuation_chars=";&|()\n")
    words.whitespace, words.whitespace_split, words.commenters = " \t\r", True, ""
    steps: list[list[str]] = [[]]
    try:
        for word in words:
            if word and not word.strip(";&|()\n"):
                steps.append([])
            else:
                steps[-1].append(word)
    except ValueError:  # Quoting that only a real shell follows.
        return []
    return [step for step in steps if step]
