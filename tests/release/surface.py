"""Lists all that a program can depend on, one fact to a line.

At each release, run ``python -m tests.release.surface > tests/release/stored/surface-N.txt``.
"""

import importlib
import inspect
import json
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from typer.main import get_command
from typer.testing import CliRunner

from gistdex import Index
from gistdex.cli.app import build_app
from gistdex.web import create_app
from tests import planted

MODULES = ("", ".errors", ".models", ".web", ".langchain", ".torch")
QUERIES = {f"{word}": word for own in planted.TOPICS.values() for word in own.split()[:8]}
COMMANDS = (
    "index i.gdx records.jsonl", "get i.gdx d1", "export i.gdx", "info i.gdx", "check i.gdx",
    "search i.gdx valve", "search i.gdx valve --facet topic", "similar i.gdx d1",
    "words i.gdx valve", "duplicates i.gdx", "topics i.gdx", "models", "models lsa",
    "eval i.gdx queries.jsonl qrels.tsv",
    "compare i.gdx queries.jsonl qrels.tsv --model lsa", "tune i.gdx queries.jsonl qrels.tsv",
    "label i.gdx labels.jsonl", "classify i.gdx", "classify i.gdx --suggest 3",
    "watch list i.gdx", "watch matches i.gdx", "watch add i.gdx more violin",
    "filter i.gdx records.jsonl", "delete i.gdx d2", "learn i.gdx",
)  # fmt: skip


def names(modules=MODULES):
    for suffix in modules:
        module = importlib.import_module(f"gistdex{suffix}")
        own = [n for n, v in vars(module).items() if inspect.isclass(v) and n.endswith("Error")]
        for name in getattr(module, "__all__", own):
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            yield f"name {path}"
            if inspect.isclass(value) and issubclass(value, Exception):
                yield from (f"base {path} {base.__name__}" for base in value.__mro__[1:-1])
                continue
            if name not in ("Index", "Hit"):  # Users get these from methods.
                yield from parameters(path, value)
            if inspect.isclass(value):
                yield from members(path, value)


def members(path, kind):
    for base in kind.__mro__:
        for name in vars(base) if base.__module__.startswith("gistdex") else ():
            if not name.startswith(("_", "set_", "model_")) and hasattr(kind, name):
                yield f"name {path}.{name}"
                if inspect.isroutine(member := getattr(kind, name)):
                    yield from parameters(f"{path}.{name}", member)


def parameters(path, function):
    if inspect.ismethoddescriptor(function):  # A cached property.
        return
    for place, one in enumerate(inspect.signature(function).parameters.values()):
        if one.kind is one.VAR_KEYWORD:
            for options in getattr(one.annotation, "__args__", ()):
                yield from (f"keyword {path} {name}" for name in options.__annotations__)
        elif one.kind is one.VAR_POSITIONAL:
            yield f"position {path} {place} *"
        else:
            yield f"keyword {path} {one.name}"
            if one.kind is not one.KEYWORD_ONLY:
                yield f"position {path} {place} {one.name}"
            yield f"{'required' if one.default is one.empty else 'optional'} {path} {one.name}"


def flags(command=None, path="gistdex"):
    command = command or get_command(build_app())
    path = path.replace(" ", ".")
    yield f"name {path}"
    arguments = [one for one in command.params if one.param_type_name == "argument"]
    for place, one in enumerate(arguments):
        yield f"{'required' if one.required else 'optional'} {path} argument {place}"
    for one in command.params:
        for flag in () if one in arguments else (*one.opts, *one.secondary_opts):
            yield f"flag {path} {flag} {'alone' if one.is_flag else 'with a value'}"
            if one.required:
                yield f"required {path} {flag}"
    for name, below in getattr(command, "commands", {}).items():
        yield from flags(below, f"{path} {name}")


def routes(index):
    described = create_app(index).openapi()

    def keys(schema, prefix):
        if "$ref" in schema:
            schema = described["components"]["schemas"][schema["$ref"].rsplit("/", 1)[1]]
        for name, part in schema.get("properties", {}).items():
            yield f"{prefix}.{name}"
            yield from keys(part, f"{prefix}.{name}")
        for part in (*schema.get("anyOf", ()), schema.get("items")):
            yield from keys(part, prefix) if part else ()

    for address, methods in described["paths"].items():
        for method, route in methods.items():
            path = f"{method.upper()}:{address}"
            yield f"name {path}"
            for one in route.get("parameters", ()):
                yield f"keyword {path} {one['name']}"
                yield f"{'required' if one.get('required') else 'optional'} {path} {one['name']}"
            for side, body in {"body": route.get("requestBody", {}), **route["responses"]}.items():
                yield f"part {path} {side}" if body else f"name {path}"
                for content in body.get("content", {}).values():
                    yield from keys(content.get("schema", {}), f"key {path} {side}")


def json_keys(value, prefix):
    for part in value if isinstance(value, list) else ():
        yield from json_keys(part, prefix)
    for name, part in value.items() if isinstance(value, dict) else ():
        yield f"{prefix}.{name}"
        if name not in ("fields", "weights", "settings", "labels", "probabilities"):  # Data.
            yield from json_keys(part, f"{prefix}.{name}")


def printed_keys():
    for command in COMMANDS:
        as_json = [] if command.startswith(("get", "export")) else ["--json"]
        done = CliRunner().invoke(build_app(), [*command.split(), *as_json])
        for line in done.stdout.splitlines() if done.exit_code == 0 else ():
            yield from json_keys(json.loads(line), f"key {command!r} ")


def result_attributes(index, qrels):
    found, classified, drawn = index.search("valvee"), index.classify(), index.map()
    results = (
        found, found[0], found[0].passage, found.alterations[0], index.add([]), index.watches()[0],
        index.eval(QUERIES, qrels)[0], index.compare(["lsa"], QUERIES, qrels)[0], drawn,
        index.duplicates()[0], index.watch_matches()[0], index.tune(QUERIES, qrels), classified,
        classified[0], classified.estimate, drawn.regions[0],
    )  # fmt: skip
    for result in results:
        public = (name for name in dir(result) if not name.startswith("_"))
        yield from (f"name {type(result).__name__}.{n}" for n in public if not hasattr(list, n))


def in_use(folder):
    """The facts that show only when an index is used."""
    records = planted.records(80)
    qrels = {
        word: {r["id"]: 1 for r in records if word in planted.TOPICS[r["topic"]].split()}
        for word in QUERIES
    }
    with chdir(folder), Index.create("i.gdx") as index:
        planted.write_jsonl(Path("records.jsonl"), records)
        planted.write_jsonl(Path("queries.jsonl"), ({"id": q, "text": q} for q in QUERIES))
        planted.write_jsonl(Path("labels.jsonl"), [{"id": "d0", "label": "valves"}])
        Path("qrels.tsv").write_text("".join(f"{q}\t{d}\t1\n" for q in qrels for d in qrels[q]))
        index.add(records, language="english")
        index.learn(settings={"steps": 20, "dimensions": 16})
        index.label({record["id"]: record["topic"] for record in records[:40]})
        index.add_watch("leaks", "valve", threshold=0)
        index.add([records[0] | {"id": "copy"}, {"id": "new", "text": "valve"}])
        return {*routes(index), *result_attributes(index, qrels), *printed_keys()}


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        print(*sorted({*names(), *flags(), *in_use(folder)}), sep="\n")
