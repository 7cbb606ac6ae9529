"""Lists the public surface, one line for each thing that a program may rely on.

python -m tests.contract.surface > tests/contract/surface.txt

What a caller must give stands on its call's own line, so requiring more changes that line. Anything optional
has a line to itself, so offering more only adds lines.
"""

import importlib
import inspect
import re
import tomllib
import typing
from pathlib import Path

import typer.main
from pydantic import TypeAdapter

from hitherto import Entry, Memory
from hitherto.agent.config import Config
from hitherto.api.aio import Mirror
from hitherto.cli import app
from hitherto.proxy import exchange, protocols
from hitherto.server import create_app, proxy
from hitherto.tools import MemoryTools

ROOT = Path(__file__).parents[2]
MODULES = [
    "hitherto",
    "hitherto.agent",
    "hitherto.integrations.anthropic",
    "hitherto.integrations.langchain",
    "hitherto.integrations.openai_agents",
    "hitherto.integrations.pydantic_ai",
    "hitherto.server",
    "hitherto.tools",
]
EXPORTED = {
    getattr(module, name): f"{module.__name__}.{name}"
    for module in map(importlib.import_module, MODULES)
    for name in module.__all__
}


def is_ours(kind):
    return inspect.isclass(kind) and kind.__module__.startswith("hitherto")


def call(name, function):
    found = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    required = [each for each in found if each.default is each.empty]
    yield f"{name}{inspect.Signature([each.replace(annotation=each.empty) for each in required])}"
    for position, each in enumerate(found):
        if each not in required:
            place = f"argument {position}" if each.kind == each.POSITIONAL_OR_KEYWORD else "keyword"
            is_plain = isinstance(each.default, str | int | float | tuple | None)
            yield f"{name}: {place} {each.name}={repr(each.default) if is_plain else '...'}"


def reached(name, hint):
    """What a result holds. A type that is not exported goes by the way to it, so its own name stays free."""
    if is_ours(hint) and hint not in EXPORTED:
        yield from members(name, hint)
    for argument in typing.get_args(hint):
        yield from reached(name, argument)


def attributes(kind):
    hidden = [f.name for f in getattr(kind, "__dataclass_fields__", {}).values() if not f.metadata.get("public", True)]
    hidden += ["parts"] * (kind is Entry)
    own = [base for base in kind.__mro__ if is_ours(base)]
    declared = {name: hint for base in own for name, hint in inspect.get_annotations(base, eval_str=True).items()}
    found = dict.fromkeys(name for base in own for name in vars(base)) | declared
    # What overrides a framework's own method is that framework's contract.
    inherited = {name for base in kind.__mro__ if not is_ours(base) for name in vars(base)}
    return {name: hint for name, hint in found.items() if name[0] != "_" and name not in {*hidden, *inherited}}


def members(name, kind):
    for member, hint in attributes(kind).items():
        value = inspect.getattr_static(kind, member, None)
        if issubclass(kind, Mirror):  # Another test holds the signatures equal to the synchronous ones.
            yield f"{name}.{member}"
        elif inspect.isfunction(value):
            yield from call(f"{name}.{member}", value)
            yield from reached(f"{name}.{member}()", returned(value))
        else:
            yield f"{name}.{member}"
            yield from reached(f"{name}.{member}", returned(value.fget) if isinstance(value, property) else hint)


def returned(function):
    hint = function.__annotations__.get("return")
    return eval(hint, inspect.unwrap(function).__globals__) if isinstance(hint, str) else hint


def is_made_by_callers(kind):
    """Results are not: their constructors are generated, or take the engine's own objects."""
    written = getattr(kind.__init__, "__code__", None)
    is_written = written and written.co_filename.endswith(".py") and kind.__init__.__module__.startswith("hitherto")
    internals = {"view", "sync", "frame"} & inspect.signature(kind.__init__).parameters.keys()
    return is_written and not internals and not issubclass(kind, Exception | list)


def python():
    for value, name in EXPORTED.items():
        if not inspect.isclass(value):
            yield from call(name, value)
            continue
        yield from call(name, value.__init__) if is_made_by_callers(value) else [name]
        yield from members(name, value)
        if issubclass(value, Exception):
            yield from (f"{name} is a {base.__name__}" for base in value.__mro__[1:-3])


def commands(path, command):
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    options = [each for each in command.params if each.param_type_name == "option"]
    required = [each.name.upper() for each in arguments if each.required] + [o.opts[0] for o in options if o.required]
    yield " ".join([path, *required])
    yield from (f"{path}: argument {n} {each.name.upper()}" for n, each in enumerate(arguments) if not each.required)
    for each in options:
        yield from (f"{path}: {flag}" for flag in each.opts + each.secondary_opts)
        yield from [f"$ {each.envvar}"] if each.envvar else []
    for name, below in getattr(command, "commands", {}).items():
        yield from commands(f"{path} {name}", below)


def fields(name, schema):
    yield f"{name}({', '.join(sorted(schema.get('required', [])))})"
    for field, described in schema.get("properties", {}).items():
        yield f"{name}: {field}"
        yield from (f"{name}: {field} = {choice}" for choice in choices(described))


def choices(schema):
    yield from schema.get("enum", [schema["const"]] if "const" in schema else [])
    for each in schema.get("anyOf", []):
        yield from choices(each)


def schema_name(content):
    return content.get("application/json", {}).get("schema", {}).get("$ref", "").rpartition("/")[2]


def routes(memory):
    spec = create_app(memory).openapi()
    taken = set()
    for path, methods in spec["paths"].items():
        for method, operation in methods.items():
            route = f"{method.upper()} {path}"
            query = [each for each in operation.get("parameters", []) if each["in"] == "query"]
            taken.add(body := schema_name(operation.get("requestBody", {}).get("content", {})))
            status = min(operation["responses"])
            answer = schema_name(operation["responses"][status].get("content", {}))
            given = [f"?{each['name']}" for each in query if each["required"]] + [body]
            yield " ".join(filter(None, [route, *given, "->", status, answer]))
            yield from (f"{route}: ?{each['name']}" for each in query if not each["required"])
    for name, schema in spec["components"]["schemas"].items():
        # An answer may gain fields that are always there.
        yield from fields(f"schema {name}", schema if name in taken else schema | {"required": []})


def undescribed_http():
    """What the OpenAPI document leaves out."""
    yield from ("GET /metrics", "GET /openapi.json", "POST /mcp", "header Idempotency-Key")
    yield from (f"POST {proxy.PATH.replace('{path:path}', path)}" for path in protocols.PATHS)
    yield from (f"header {value}" for name, value in vars(exchange).items() if name.endswith("_HEADER"))


def names_in_source():
    """Environment variables and metrics, which are read and made all over; and the extras."""
    files = [*ROOT.glob("src/hitherto/**/*.py"), *ROOT.glob("clients/typescript/src/*.ts")]
    source = "\n".join(file.read_text("utf-8") for file in files)
    yield from (f"$ {name}" for name in re.findall(r"\bHITHERTO_[A-Z_]+", source))
    yield from (f"metric {name}" for name in re.findall(r'(?:Counter|Gauge|Histogram)\(\s*"(hitherto_\w+)"', source))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    yield from (f"extra {name}" for name in project["optional-dependencies"])


def typescript():
    """The package's exports, with the members of its classes and options. Its `api` types are the schemas."""
    source, exported = ROOT / "clients" / "typescript" / "src", set()
    for index in source.glob("**/index.ts"):
        names = re.findall(r"\w+", " ".join(re.findall(r"export (?:type \* as|{)(.+?) from", index.read_text("utf-8"))))
        exported.update(names := set(names) - {"type"})
        yield from (f"typescript {Path('hitherto', index.parent.relative_to(source)).as_posix()}: {n}" for n in names)
    generated = {"StoreRoutes": "Hitherto", "SpaceRoutes": "Memory", "ThreadRoutes": "Thread", "RunRoutes": "Run"}
    for file in source.glob("**/*.ts"):
        for name, body in re.findall(r"(?ms)^export (?:class|interface) (\w+).*?{$(.*?)^}", file.read_text("utf-8")):
            if file.name == "schemas.ts" or (name := generated.get(name, name)) not in exported:
                continue
            found = re.findall(r"^  (?:async |readonly )?(\w+)(?:[?(<:]| =)|^    (\w+): \(", body, re.M)
            last = ""
            for member, below in found:
                if (last := member or last) != "constructor":
                    yield f"typescript {name}.{last}{below and '.'}{below}"


def tools(memory):
    for tool in MemoryTools(memory).definitions:
        yield from fields(f"tool {tool.name}", tool.parameters)


def agent_file():
    schema = TypeAdapter(Config).json_schema()
    for name, table in {"": schema, **schema["$defs"]}.items():
        yield from fields(f"agent.toml {name}".strip(), table)


def surface():
    with Memory(":memory:") as memory:
        command = typer.main.get_command(app)
        called = {*python(), *commands("$ hitherto", command), *routes(memory), *undescribed_http(), *typescript()}
        return sorted({*called, *tools(memory), *agent_file(), *names_in_source()})


if __name__ == "__main__":
    print("\n".join(surface()))
