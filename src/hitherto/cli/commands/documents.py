"""`hitherto documents`."""

from pathlib import Path
from typing import Annotated

import typer

from hitherto import Memory, NotFound
from hitherto.cli.commands.recall import key_and_value
from hitherto.cli.options import JsonOption, standard_input_stream, with_memory
from hitherto.cli.output import attributes, print_list, print_result, progress, say, warn

documents = typer.Typer(help="Help articles, runbooks and manuals that prompts draw on.")
app = typer.Typer()
app.add_typer(documents, name="documents")

NameArgument = Annotated[str, typer.Argument(help="The document's name.")]
MetadataOption = Annotated[list[str] | None, typer.Option(help="Repeatable.", metavar="KEY=VALUE")]


@documents.command("list")
@with_memory()
def list_documents(
    memory: Memory,
    prefix: Annotated[str, typer.Argument(help="Only names that start with this.")] = "",
    metadata: MetadataOption = None,
    shared: Annotated[bool, typer.Option("--shared", help="Also those of the shared spaces that it reads.")] = False,
    as_json: JsonOption = False,
) -> None:
    """List documents by name."""
    found = memory.documents.list(prefix, metadata=dict(map(key_and_value, metadata or ())), shared=shared)
    columns = attributes("name", "title", "version", *["space"] * shared) | {"changed (UTC)": lambda d: d.updated_at}
    print_list(found, as_json, columns, empty="No documents.")


@documents.command()
@with_memory()
def get(memory: Memory, name: NameArgument, as_json: JsonOption = False) -> None:
    """Print a document's text."""
    if (document := memory.documents.get(name)) is None:
        raise NotFound(f"there is no document {name!r}: `hitherto documents` lists them")
    print_result(document, as_json, document.text.removesuffix("\n"))


@documents.command()
@with_memory(creates=True)
def put(
    memory: Memory,
    name: Annotated[str, typer.Argument(help="The document's name. Alone, it is also the file to read.")],
    file: Annotated[str | None, typer.Argument(help="Markdown, text, HTML, PDF or Word; - for standard input.")] = None,
    metadata: MetadataOption = None,
    recall: Annotated[bool, typer.Option(help="Whether prompts and `recall` draw on it.")] = True,
    if_version: Annotated[int | None, typer.Option(help="Refuse if it is at another version. 0 is none.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Keep a file under a name, in place of any that has it."""
    document = memory.documents.put(
        Path(name).name or name if file is None else name,
        standard_input_stream().read() if file == "-" else Path(name if file is None else file),
        metadata=dict(map(key_and_value, metadata or ())),
        recall=recall,
        if_version=if_version,
    )
    print_result(document, as_json, f"{document.name} is at version {document.version}.")


@documents.command()
@with_memory()
def search(
    memory: Memory,
    query: Annotated[str, typer.Argument(help="A question, or some words.")],
    limit: Annotated[int, typer.Option(min=1, help="How many passages.")] = 10,
    prefix: Annotated[str, typer.Option(help="Only in documents whose name starts with this.")] = "",
    metadata: MetadataOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find the passages of documents that best answer a query."""
    hits = memory.documents.search(query, limit=limit, prefix=prefix, metadata=dict(map(key_and_value, metadata or ())))
    if hits.degraded:
        warn(hits.degraded)
    print_list(hits, as_json, attributes("score", "document", "text"), empty="Nothing found.")


@documents.command()
@with_memory()
def delete(memory: Memory, name: NameArgument) -> None:
    """Take a document out of searches and prompts."""
    memory.documents.delete(name)
    say(f"Deleted {name}.")


@documents.command()
@with_memory(creates=lambda arguments: Path(arguments["folder"]).is_dir())
def sync(
    memory: Memory,
    folder: Annotated[str, typer.Argument(help="Its subfolders are read too.")],
    prefix: Annotated[str | None, typer.Option(help="What each name starts with. Usually the folder's name.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would change.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Put a folder's new and changed files, and delete the documents whose files are gone."""
    with progress("Reading and embedding") as report:
        done = memory.documents.sync_folder(folder, prefix=prefix, dry_run=dry_run, progress=report)
    lines = [f"{change:9}{name}" for change in ("added", "replaced", "deleted") for name in getattr(done, change)]
    counts = ", ".join(f"{len(names):,} {change}" for change, names in vars(done).items() if names)
    print_result(done, as_json, "\n".join([*lines, f"{counts}{'. Nothing was changed' * dry_run}."]))
    for cause in done.failed.values():
        warn(cause)
    if done.failed:
        raise typer.Exit(1)
