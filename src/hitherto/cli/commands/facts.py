"""`hitherto facts` and `hitherto profile`."""

from typing import Annotated

import typer

from hitherto import Fact, Memory, NotFound
from hitherto.cli.options import JsonOption, WithNegativeNumbers, with_memory
from hitherto.cli.output import attributes, print_list, print_result, say

facts = typer.Typer(help="Exact values, with when they held.")
app = typer.Typer()
app.add_typer(facts, name="facts")

Subject = Annotated[str, typer.Argument(help="Who or what it is about. The space's person is `user`.")]
AnySubject = Annotated[str | None, typer.Argument(help="Only this subject.")]
Attribute = Annotated[str, typer.Argument(help="Such as employer.")]
Value = Annotated[str, typer.Argument(help="Stored as text.")]
AsOf = Annotated[str | None, typer.Option(help="An ISO 8601 date or time, instead of now.")]
ValidFrom = Annotated[str | None, typer.Option(help="When it began to hold, if not now.")]
Pinned = Annotated[bool, typer.Option("--pinned", help="Put it in every prompt.")]
Expires = Annotated[str | None, typer.Option(help="When it stops holding, in ISO 8601.")]


def _print_facts(found: list[Fact], as_json: bool) -> None:
    columns = attributes("id", "subject", "attribute") | {
        "value": lambda fact: str(fact.value),
        "from (UTC)": lambda fact: fact.valid_from,
        "until": lambda fact: fact.valid_until,
        "origin": lambda fact: fact.origin + ", pinned" * fact.pinned + ", mistaken" * (fact.ended_by == "correction"),
    }
    print_list(found, as_json, columns, empty="No facts.")


def _print_fact(fact: Fact, as_json: bool) -> None:
    print_result(fact, as_json, f"Fact {fact.id}: {fact.subject}, {fact.attribute}: {fact.value}")


@facts.command("list")
@with_memory()
def list_facts(memory: Memory, subject: AnySubject = None, as_of: AsOf = None, as_json: JsonOption = False) -> None:
    """List what holds."""
    _print_facts(memory.facts.list(subject, as_of=as_of), as_json)


@facts.command()
@with_memory()
def get(
    memory: Memory, subject: Subject, attribute: Attribute, as_of: AsOf = None, as_json: JsonOption = False
) -> None:
    """Print one value."""
    if (fact := memory.facts.get(subject, attribute, as_of=as_of)) is None:
        when = f" as of {as_of}" if as_of else ""
        raise NotFound(f"{subject!r} has no {attribute!r}{when}: `hitherto facts` lists what holds")
    print_result(fact, as_json, str(fact.value))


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


def _add_write_command(verb: str, about: str) -> None:
    @facts.command(verb, help=about, cls=WithNegativeNumbers)
    @with_memory(creates=True)
    def write(
        memory: Memory,
        subject: Subject,
        attribute: Attribute,
        value: Value,
        valid_from: ValidFrom = None,
        pinned: Pinned = False,
        expires: Expires = None,
        as_json: JsonOption = False,
    ) -> None:
        fact = getattr(memory.facts, verb)(
            subject, attribute, value, valid_from=valid_from, pinned=pinned, expires=expires
        )
        _print_fact(fact, as_json)


_add_write_command("set", "Give an attribute its only value. The one before becomes history.")
_add_write_command("add", "Give an attribute one more value.")


@facts.command(cls=WithNegativeNumbers)
@with_memory()
def retract(
    memory: Memory,
    subject: Subject,
    attribute: Attribute,
    value: Annotated[str | None, typer.Argument(help="Only this value.")] = None,
    as_json: JsonOption = False,
) -> None:
    """End a value. The history keeps it: `erase` does not."""
    # The argument is text, but the stored value may be a number.
    stored = {str(fact.value): fact.value for fact in memory.facts.history(subject, attribute)}
    _print_facts(memory.facts.retract(subject, attribute, None if value is None else stored.get(value, value)), as_json)


@facts.command(cls=WithNegativeNumbers)
@with_memory()
def correct(
    memory: Memory,
    id: Annotated[int, typer.Argument(help="The mistaken fact's id.")],
    value: Annotated[str | None, typer.Argument(help="The right value, stored as text.")] = None,
    valid_from: Annotated[str | None, typer.Option(help="When it really began to hold.")] = None,
    pinned: Annotated[bool | None, typer.Option("--pinned/--unpinned", help="Whether every prompt has it.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Replace a fact that was a mistake. The history keeps the mistake."""
    _print_fact(memory.facts.correct(id, value, valid_from=valid_from, pinned=pinned), as_json)


@facts.command()
@with_memory()
def search(
    memory: Memory,
    query: Annotated[str, typer.Argument(help="A question or a few words.")],
    limit: Annotated[int, typer.Option(help="The most facts to list.")] = 10,
    as_json: JsonOption = False,
) -> None:
    """Find facts by their words and their meaning."""
    _print_facts(memory.facts.search(query, limit=limit), as_json)


@app.command()
@with_memory()
def profile(memory: Memory, as_json: JsonOption = False) -> None:
    """Print what is known of the space's person, with its sources."""
    known = memory.profile()
    print_result(known, as_json, str(known))


@facts.command()
@with_memory(creates=True)
def alias(memory: Memory, subject: Subject, name: Annotated[str, typer.Argument(help="Its other name.")]) -> None:
    """Give a subject another name."""
    say(f"{name} now means {memory.facts.alias(subject, name).subject}.")
