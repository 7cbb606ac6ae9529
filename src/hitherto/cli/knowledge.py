"""`hitherto facts`, `lessons` and `outcome`."""

from typing import Annotated, Any

import typer

from hitherto import InvalidInput, Memory, NotFound
from hitherto.cli.options import JsonOption, with_memory
from hitherto.cli.output import excerpt, print_json, print_table, say
from hitherto.knowledge.timeline import Fact

facts = typer.Typer(help="Exact values, with when they held.", no_args_is_help=True)
lessons = typer.Typer(help="How to act in a kind of situation, with track records.", no_args_is_help=True)
app = typer.Typer()
app.add_typer(facts, name="facts")
app.add_typer(lessons, name="lessons")

Subject = Annotated[str, typer.Argument(help="Who or what it is about. The space's person is `user`.")]
AnySubject = Annotated[str | None, typer.Argument(help="Only this subject.")]
Attribute = Annotated[str, typer.Argument(help="Such as employer.")]
Value = Annotated[str, typer.Argument(help="Stored as text.")]
AsOf = Annotated[str | None, typer.Option(help="An ISO 8601 date or time, instead of now.")]
ValidFrom = Annotated[str | None, typer.Option(help="When it began to hold, if not now.")]
Pinned = Annotated[bool, typer.Option("--pinned", help="Put it in every prompt.")]
Expires = Annotated[str | None, typer.Option(help="When it stops holding.")]
LessonId = Annotated[int, typer.Argument(help="From `lessons list`.")]
# A value such as -5 is not an option.
_NEGATIVE_NUMBERS = {"ignore_unknown_options": True}


def _print_facts(found: list[Fact], as_json: bool) -> None:
    rows = [
        (f.id, f.subject, f.attribute, str(f.value), f.valid_from, f.valid_until, "pinned" * f.pinned, len(f.sources))
        for f in found
    ]
    columns = ["id", "subject", "attribute", "value", "from (UTC)", "until", "", "sources"]
    print_json(found) if as_json else print_table(columns, rows, empty="No facts.")


@facts.command("list")
@with_memory()
def list_facts(memory: Memory, subject: AnySubject = None, as_of: AsOf = None, as_json: JsonOption = False) -> None:
    """List what holds."""
    _print_facts(memory.facts.list(subject, as_of), as_json)


@facts.command()
@with_memory()
def get(
    memory: Memory, subject: Subject, attribute: Attribute, as_of: AsOf = None, as_json: JsonOption = False
) -> None:
    """Print one value."""
    if (fact := memory.facts.get(subject, attribute, as_of)) is None:
        raise NotFound(f"{subject!r} has no {attribute!r}" + (f" as of {as_of}" if as_of else ""))
    print_json(fact) if as_json else say(str(fact.value))


@facts.command()
@with_memory()
def history(
    memory: Memory,
    subject: AnySubject = None,
    attribute: Annotated[str | None, typer.Argument(help="Only this attribute.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List past values too."""
    _print_facts(memory.facts.history(subject, attribute), as_json)


def _stating(verb: str, about: str) -> None:
    @facts.command(verb, help=about, context_settings=_NEGATIVE_NUMBERS)
    @with_memory(creates=True)
    def state(
        memory: Memory,
        subject: Subject,
        attribute: Attribute,
        value: Value,
        valid_from: ValidFrom = None,
        pinned: Pinned = False,
        expires: Expires = None,
        as_json: JsonOption = False,
    ) -> None:
        fact = getattr(memory.facts, verb)(subject, attribute, value, valid_from, pinned, expires)
        print_json(fact) if as_json else _print_facts([fact], False)


_stating("set", "Give an attribute its only value. The one before becomes history.")
_stating("add", "Give an attribute one more value.")


@facts.command(context_settings=_NEGATIVE_NUMBERS)
@with_memory()
def retract(
    memory: Memory,
    subject: Subject,
    attribute: Attribute,
    value: Annotated[str | None, typer.Argument(help="Only this value.")] = None,
    as_json: JsonOption = False,
) -> None:
    """End a value. The history keeps it: `erase` does not."""
    stored = {str(fact.value): fact.value for fact in memory.facts.history(subject, attribute)}
    _print_facts(memory.facts.retract(subject, attribute, None if value is None else stored.get(value, value)), as_json)


@facts.command()
@with_memory(creates=True)
def alias(memory: Memory, subject: Subject, name: Annotated[str, typer.Argument(help="Its other name.")]) -> None:
    """Give a subject another name."""
    say(f"{name} now means {memory.facts.alias(subject, name).subject}.")


@lessons.command("list")
@with_memory()
def list_lessons(
    memory: Memory,
    status: Annotated[str | None, typer.Option(help="probation, proven or retired.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List the lessons."""
    found = memory.lessons.list(status)  # type: ignore[arg-type]
    rows = [(e.id, e.status, float(e.wins), float(e.losses), len(e.situations), excerpt(e.text, 200)) for e in found]
    columns = ["id", "status", "won", "lost", "situations", "lesson"]
    print_json(found) if as_json else print_table(columns, rows, empty="No lessons.")


@lessons.command()
@with_memory()
def show(memory: Memory, id: LessonId, as_json: JsonOption = False) -> None:
    """Print a lesson, its sources and its situations."""
    lesson = memory.lessons.get(id)
    if as_json:
        return print_json(lesson)
    say(f"Lesson {lesson.id}, {lesson.status}: won {lesson.wins:g}, lost {lesson.losses:g}\n\n{lesson.text}\n")
    for source in lesson.sources:
        say(f"from entry {source.entry_id}: {excerpt(source.quote)}")
    rows = [(s.id, float(s.wins), float(s.losses), "retired" * s.retired, excerpt(s.text)) for s in lesson.situations]
    return print_table(["id", "won", "lost", "", "situation"], rows, empty="")


@lessons.command("add")
@with_memory(creates=True)
def add_lesson(
    memory: Memory,
    text: Annotated[str, typer.Argument(help="What to do.")],
    when: Annotated[list[str] | None, typer.Option(help="A request that it applies to. Can be repeated.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Teach a lesson. It starts on probation."""
    lesson = memory.lessons.add(text, when or None)
    print_json(lesson) if as_json else say(f"Lesson {lesson.id}: {lesson.status}.")


@lessons.command()
@with_memory()
def correct(memory: Memory, id: LessonId, text: Annotated[str, typer.Argument(help="The new words.")]) -> None:
    """Put new words in a lesson's place."""
    say(f"Lesson {memory.lessons.correct(id, text).id} takes its place.")


@lessons.command()
@with_memory()
def retire(memory: Memory, id: LessonId, reason: Annotated[str, typer.Option(help="For the record.")] = "") -> None:
    """Stop showing a lesson."""
    say(f"Lesson {memory.lessons.retire(id, reason).id} is retired.")


def _score(text: str) -> Any:
    try:
        return float(text)
    except ValueError:
        return text.strip().lower()  # A reaction, or else an error that lists them.


@app.command(context_settings=_NEGATIVE_NUMBERS)
@with_memory()
def outcome(
    memory: Memory,
    ids: Annotated[str, typer.Argument(help="A run's or a reply's id, or those of a task's runs, as 12,19,31.")],
    score: Annotated[str, typer.Argument(help="From -1 to 1; or accepted, corrected or ignored.")],
    source: Annotated[str, typer.Option(help="human, metric or check.")] = "human",
    note: Annotated[str, typer.Option(help="What went right or wrong. Lessons are drawn from it.")] = "",
    used: Annotated[list[int] | None, typer.Option(help="Credit only this lesson. Can be repeated.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Say how a run turned out."""
    listed = ids.replace(",", " ").split()
    if not all(id_.isdecimal() for id_ in listed):
        raise InvalidInput(f"ids are whole numbers with commas between them, not {ids!r:.40}")
    made = memory.outcome(map(int, listed), _score(score), source=source, note=note, used=used or None)  # type: ignore[arg-type]
    print_json(made) if as_json else say("\n".join(entry.text for entry in made))
