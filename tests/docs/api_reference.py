"""Prints docs/api.md from the docstrings."""

import re
from pathlib import Path

import griffe

SOURCE = Path(__file__).parents[2] / "src"
OPENING = """# Python API

`make reference` writes this page from the docstrings. [The Python guide](guide/python.md) shows the
API in use. The names on this page are public, and later releases keep them working. Other modules
may change. A `FilePath` is a string or a path object.
"""
MODULES = {
    "gistdex.types": "Types",
    "gistdex.errors": "Errors",
    "gistdex.models": "Estimators",
    "gistdex.langchain": "LangChain",
    "gistdex.torch": "PyTorch",
    "gistdex.web": "The web app",
}
DESCRIBED_BY = {"RankingOptions": "Ranking", "ReadingOptions": "Reading"}
"""The keyword arguments take their descriptions from the classes that they are turned into."""


def prose(text):
    text = re.sub(r"``(.*?)``", r"`\1`", text)
    return re.sub(r"(?m)(^>>> .*\n?)+", lambda code: f"```pycon\n{code[0].strip()}\n```\n", text)


def one_line(text):
    return " ".join(prose(text).split())


def signature(name, function):
    parts, has_star = [], False
    for parameter in function.parameters:
        stars = {"variadic positional": "*", "variadic keyword": "**"}.get(parameter.kind.value, "")
        if parameter.kind.value == "keyword-only" and not has_star:
            parts.append("*")
        has_star |= bool(stars) or parameter.kind.value == "keyword-only"
        default = "" if stars or parameter.default is None else f"={parameter.default}"
        if parameter.name not in ("self", "cls") and not parameter.name.startswith("_"):
            parts.append(f"{stars}{parameter.name}{default}")
    returns = str(function.returns).strip("'")
    result = "" if returns == "None" else f" -> {returns}"
    return f"`{name}({', '.join(parts)}){result}`"


def parsed(docstring):
    """Estimators follow scikit-learn's style, and so some docstrings have underlined headings."""
    if "\n----" in docstring.value:
        return docstring.parse("numpy", warnings=False)
    return docstring.parse(
        "google", warnings=False, returns_multiple_items=False, returns_named_value=False
    )


def sections(documented):
    for section in parsed(documented.docstring) if documented.docstring else ():
        match section.kind.value:
            case "text":
                yield prose(section.value)
            case "parameters" | "attributes":
                yield "\n".join(f"- `{p.name}`: {one_line(p.description)}" for p in section.value)
            case "returns" | "yields":
                for one in section.value:
                    yield f"Returns: {one_line(one.description)}"
            case "raises":
                yield "Raises:"
                yield "\n".join(
                    f"- `{e.annotation}`: {one_line(e.description)}" for e in section.value
                )


def public_members(documented):
    return {name: member for name, member in documented.members.items() if name[0] != "_"}


def is_field(member):
    return member.is_attribute and member.annotation and "ClassVar" not in str(member.annotation)


def row(name, member):
    about = parsed(member.docstring)[0].value if member.docstring else ""
    if member.is_function:
        cells = signature(name, member), "", one_line(about)
    else:
        cells = f"`{name}`", f"`{member.annotation}`", one_line(about)
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def described(name, documented):
    documented = documented.final_target if documented.is_alias else documented
    yield f"### {name}"
    if documented.is_function:
        yield signature(name, documented)
    elif documented.is_attribute:
        yield f"`{documented.value}`"
    yield from sections(documented)
    if documented.is_class:
        members = public_members(documented)
        if name in DESCRIBED_BY:
            members = {key: documented.parent[DESCRIBED_BY[name]][key] for key in members}
        if rows := [row(n, m) for n, m in members.items() if m.is_function or is_field(m)]:
            yield "\n".join(["| Member | Type | |", "|---|---|---|", *rows])


def exported(module):
    """`__all__` where it is a plain list. Otherwise, its classes and what it takes from gistdex."""
    return module.exports or [
        name
        for name, member in public_members(module).items()
        if (member.target_path.startswith("gistdex.") if member.is_alias else member.is_class)
    ]


def blocks():
    package = griffe.load("gistdex", search_paths=[SOURCE], resolve_aliases=True)
    index = package["index.Index"]
    yield from [OPENING.strip(), "## Index", "`from gistdex import Index`", *sections(index)]
    for name, method in public_members(index).items():
        yield from described(name, method)
    for path, title in MODULES.items():
        module = package[path.removeprefix("gistdex.")]
        yield from [f"## {title}", f"`{path}`", *sections(module)]
        if title == "Estimators":
            yield from described("Every encoder", package["models.encoders.TextEncoder"])
        for name in exported(module):
            yield from described(name, module[name])


def reference():
    return "\n\n".join(blocks()) + "\n"


if __name__ == "__main__":
    print(reference(), end="")
