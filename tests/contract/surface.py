"""Lists the public surface, one line for each thing that a program may rely on.

python -m tests.contract.surface > tests/contract/surface.txt
"""

import dataclasses
import importlib
import inspect

import typer.main

from hitherto import Memory
from hitherto.cli import app
from hitherto.server import create_app

MODULES = [
    "hitherto",
    "hitherto.agent",
    "hitherto.integrations.langchain",
    "hitherto.integrations.openai_agents",
    "hitherto.integrations.pydantic_ai",
    "hitherto.server",
    "hitherto.tools",
]
FACETS = ["changesets", "core", "facts", "lessons", "rules"]


def parameters(name, function):
    """A line for each parameter, so that adding an optional one removes no line."""
    yield f"{name}()"
    found = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    for position, each in enumerate(found):
        place = position if each.kind == each.POSITIONAL_OR_KEYWORD else each.kind.name.lower()
        is_plain = isinstance(each.default, str | int | float | tuple | None)
        default = "required" if each.default is each.empty else repr(each.default) if is_plain else "optional"
        yield f"{name}({each.name}) {place} {default}"


def is_made_by_the_library(kind):
    return bool({"view", "sync", "frame"} & inspect.signature(kind.__init__).parameters.keys())


def members(name, kind):
    yield f"{name} is {' '.join(base.__name__ for base in kind.__mro__)}" if issubclass(kind, Exception) else name
    own = [base for base in kind.__mro__ if base.__module__.startswith("hitherto")]
    if dataclasses.is_dataclass(kind):
        yield from (f"{name}.{f.name}" for f in dataclasses.fields(kind) if f.metadata.get("public", True))
    elif any("__init__" in vars(base) for base in own) and not is_made_by_the_library(kind):
        yield from parameters(name, kind.__init__)
    for member in sorted({member for base in own for member in vars(base) if not member.startswith("_")}):
        if inspect.isfunction(value := getattr(kind, member, None)):
            yield from parameters(f"{name}.{member}", value)
        elif not dataclasses.is_dataclass(kind) or isinstance(value, property):
            yield f"{name}.{member}"


def python(memory):
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            value = getattr(module, name)
            yield from (members if inspect.isclass(value) else parameters)(f"{module.__name__}.{name}", value)
    for facet in FACETS:
        yield from members(f"hitherto.Memory.{facet}", type(getattr(memory, facet)))


def commands(path, command):
    yield path
    for position, each in enumerate(p for p in command.params if p.param_type_name == "argument"):
        yield f"{path} <{position}>{' required' * each.required}"
    for each in (p for p in command.params if p.param_type_name == "option"):
        yield from (f"{path} {flag}{' required' * each.required}" for flag in each.opts + each.secondary_opts)
    for name, below in getattr(command, "commands", {}).items():
        yield from commands(f"{path} {name}", below)


def routes(memory):
    spec = create_app(memory).openapi()
    for path, methods in spec["paths"].items():
        for method, operation in methods.items():
            route = f"{method.upper()} {path}"
            yield route
            yield from (f"{route} ?{each['name']}" for each in operation.get("parameters", []) if each["in"] == "query")
    for name, schema in spec["components"]["schemas"].items():
        yield from (f"schema {name}.{field}" for field in schema.get("properties", {}))


def tools(memory):
    from hitherto.tools import MemoryTools

    for tool in MemoryTools(memory).definitions:
        yield from (f"tool {tool.name}({name})" for name in ["", *tool.parameters.get("properties", {})])


def surface():
    with Memory(":memory:") as memory:
        command = typer.main.get_command(app)
        return sorted({*python(memory), *commands("$ hitherto", command), *routes(memory), *tools(memory)})


if __name__ == "__main__":
    print("\n".join(surface()))
