"""`hitherto lessons`."""

from typing import Annotated

import typer

from hitherto import Memory
from hitherto.cli.options import JsonOption, with_memory
from hitherto.cli.output import attributes, excerpt, print_json, print_list, print_result, print_table, say
from hitherto.lessons.storage import Status

lessons = typer.Typer(help="How to act in a kind of situation, with track records.")
app = typer.Typer()
app.add_typer(lessons, name="lessons")

LessonId = Annotated[int, typer.Argument(help="From `lessons list`.")]


@lessons.command("list")
@with_memory()
def list_lessons(
    memory: Memory,
    status: Annotated[Status | None, typer.Option(help="Only those in this state.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List the lessons."""
    columns = attributes("id", "status") | {
        "won": lambda lesson: float(lesson.wins),
        "lost": lambda lesson: float(lesson.losses),
        "lift": lambda lesson: str(lesson.lift or ""),
        "situations": lambda lesson: len(lesson.situations),
        "lesson": lambda lesson: excerpt(lesson.text, 200),
    }
    print_list(memory.lessons.list(status), as_json, columns, empty="No lessons.")


@lessons.command()
@with_memory()
def show(memory: Memory, id: LessonId, as_json: JsonOption = False) -> None:
    """Print a lesson, its sources and its situations."""
    lesson = memory.lessons.get(id)
    if as_json:
        return print_json(lesson)
    say(f"Lesson {lesson.id}, {lesson.status}: won {lesson.wins:g}, lost {lesson.losses:g}\n\n{lesson.text}\n")
    if lift := lesson.lift:
        say(f"Lift: {lift}, over {lift.shown:,} runs with it and {lift.withheld:,} without.\n")
    for source in lesson.sources:
        say(f"from entry {source.entry_id}: {excerpt(source.quote)}")
    rows = [
        (s.id, float(s.wins), float(s.losses), "retired" * s.retired, s.trigger, excerpt(s.text))
        for s in lesson.situations
    ]
    return print_table(["id", "won", "lost", "", "trigger", "situation"], rows)


@lessons.command("add")
@with_memory(creates=True)
def add_lesson(
    memory: Memory,
    text: Annotated[str, typer.Argument(help="What to do.")],
    when: Annotated[list[str] | None, typer.Option(help="A request that it applies to. Can be repeated.")] = None,
    tool: Annotated[list[str] | None, typer.Option(help="A tool that it is about.")] = None,
    error: Annotated[list[str] | None, typer.Option(help="A tool's error that it answers.")] = None,
    condition: Annotated[list[str] | None, typer.Option(help="A test of the observation, as 'queue > 100'.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Teach a lesson. It starts on probation."""
    lesson = memory.lessons.add(text, when or None, tool=tool or None, error=error or None, condition=condition or None)
    print_result(lesson, as_json, f"Lesson {lesson.id}: {lesson.status}.")


@lessons.command()
@with_memory()
def correct(
    memory: Memory,
    id: LessonId,
    text: Annotated[str, typer.Argument(help="The new words.")],
    as_json: JsonOption = False,
) -> None:
    """Put new words in a lesson's place."""
    lesson = memory.lessons.correct(id, text)
    print_result(lesson, as_json, f"Lesson {lesson.id} takes its place.")


@lessons.command()
@with_memory()
def retire(
    memory: Memory,
    id: LessonId,
    reason: Annotated[str, typer.Option(help="For the record.")] = "",
    as_json: JsonOption = False,
) -> None:
    """Stop showing a lesson."""
    lesson = memory.lessons.retire(id, reason)
    print_result(lesson, as_json, f"Lesson {lesson.id} is retired.")


@lessons.command()
@with_memory()
def candidates(memory: Memory, as_json: JsonOption = False) -> None:
    """List what the spaces that contribute to this one have learned, and it has not adopted."""
    columns = attributes("id", "spaces") | {"lesson": lambda candidate: excerpt(candidate.text, 600)}
    print_list(memory.lessons.candidates(), as_json, columns, empty="No candidates.")


@lessons.command()
@with_memory()
def adopt(
    memory: Memory,
    id: Annotated[str, typer.Argument(help="From `lessons candidates`.")],
    text: Annotated[str | None, typer.Option(help="Words of your own, in place of the candidate's.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Make a candidate a lesson of this shared space."""
    lesson = memory.lessons.adopt(id, text=text)
    print_result(lesson, as_json, f"Lesson {lesson.id}: {lesson.status}.")
