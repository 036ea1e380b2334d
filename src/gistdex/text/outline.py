"""The outline of source code: a section for each function, method, type, macro and constant.

    class Pump:             Section(0,  ("Pump",),          line=1, anchor="Pump")
        # Opens it.         Section(12, ("Pump", "start"),  line=2, anchor="Pump.start()")
        def start(self): …
    Pump().start()          Section(52, (),                 line=4)

Only a definition has an anchor, and a function's ends in brackets. A declaration, such as a
prototype in C, has a heading alone.

The common languages are parsed with tree-sitter, which also copes with code that does not compile.
In other languages, definitions are known by how their lines begin.
"""

import importlib
import re
from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from posixpath import splitext
from time import thread_time
from typing import TYPE_CHECKING, NamedTuple

from gistdex.document import MOST_SECTIONS, Document, Section

if TYPE_CHECKING:
    from tree_sitter import Language, Node, Query

_LONGEST_PARSED = 2_000_000
"""Characters. A syntax tree takes many times the memory of its text."""
_SECONDS_PER_BYTE = 5e-6
"""The processor time that parsing may take, which is many times what real code needs."""
_LONG_FUNCTION = 80
"""Lines. The functions inside a longer function have sections of their own."""
_DEEPEST, _LONGEST_NAME = 8, 200


class _Definition(NamedTuple):
    first: int
    """Its first line, counted from 0."""
    last: int
    names: tuple[str, ...]
    """Several where the name is qualified, as in ``Pump::start``."""
    kind: str
    """``function``, ``definition`` (of anything else) or ``declaration``."""


_Found = tuple[list[_Definition], dict[int, int]]
"""The definitions, and the first line of each comment or decorator by its last line."""


def outline(text: str, suffix: str) -> tuple[Section, ...]:
    """The sections of a file with this suffix. A definition starts at its comment or decorator."""
    lines = text.split("\n")
    found: _Found | None = None
    if suffix in _GRAMMARS and len(text) <= _LONGEST_PARSED:
        found = _parsed(text, lines, _GRAMMARS[suffix])
    found = found or _matched(lines if suffix in _SUFFIXES else [])
    starts = [0, *accumulate(len(line) + 1 for line in lines)]
    places = sorted(({0: ((), None)} | dict(_places(*found, lines))).items())[:MOST_SECTIONS]
    return tuple(Section(starts[n], heading, n + 1, anchor) for n, (heading, anchor) in places)


def defined(document: Document) -> Iterator[Section]:
    """The sections of a stored file of code that each define a name, the last of their heading."""
    if splitext(document.id)[1].lower() in _SUFFIXES:
        yield from (section for section in document.sections if section.anchor and section.heading)


def _places(
    found: list[_Definition], preambles: dict[int, int], lines: list[str]
) -> Iterator[tuple[int, tuple[tuple[str, ...], str | None]]]:
    """The line at which each section starts, with its heading and its anchor."""
    around: list[_Definition] = []
    taken = -1  # The last line that belongs to an earlier section for certain.

    def heading() -> tuple[str, ...]:
        return tuple(name for outer in around for name in outer.names)

    end = _Definition(len(lines), len(lines), (), "")
    for one in [*sorted(found, key=lambda d: (d.first, -d.last, d.kind)), end]:
        if one.first <= taken or _is_local(one, around):
            continue
        first = one.first
        while preambles.get(first - 1, -1) > taken:
            first = preambles[first - 1]
        while around and around[-1].last < one.first:
            # Code that follows a definition is no part of it.
            after = around.pop().last + 1
            until = min(first, around[-1].last + 1) if around else first
            if any(_STATEMENT.search(line) for line in lines[after:until]):
                yield next(n for n in range(after, until) if lines[n].strip()), (heading(), None)
        if one is not end:
            around.append(one)
            taken = one.first
            anchor = ".".join(heading()) + "()" * (one.kind == "function")
            yield first, (heading(), None if one.kind == "declaration" else anchor)


def _is_local(one: _Definition, around: list[_Definition]) -> bool:
    """Whether it is a detail of the definition that holds it, and so gets no section."""
    holders = [outer for outer in around if outer.last >= one.first]
    if holders and (holder := holders[-1]).kind == "function":
        return one.kind != "function" or holder.last - holder.first < _LONG_FUNCTION
    return len(holders) >= _DEEPEST


_STATEMENT = re.compile(r"^\s*(?!#endif)\W*+\w++\W++\w")
"""A line of two words or more, which a closing brace or an ``end`` is not."""


# Parsing. Each query captures a @function, another @definition or a @declaration, with its @name,
# and each @preamble: a comment or a decorator, which belongs to the definition below it.


def _named(kind: str, node_types: str) -> str:
    """Patterns for the types of node that have their name in the field ``name``."""
    return "".join(f"({type} name: (_) @name) @{kind}\n" for type in node_types.split())


_PYTHON = f"""
    [(comment) (decorator)] @preamble
    {_named("function", "function_definition")}
    {_named("definition", "class_definition")}
    (module (type_alias_statement left: (_) @name) @definition)
    (module (expression_statement (assignment left: (identifier) @name) @definition)
        (#match? @name "^_*[A-Z]"))
    (decorated_definition (decorator) @mark (function_definition name: (_) @name) @declaration
        (#match? @mark "[@.]overload$"))
"""
_LAMBDA = "[(arrow_function) (function_expression) (generator_function)]"
_SCRIPT = f"""
    [(comment) (decorator)] @preamble
    {_named("function", "function_declaration generator_function_declaration")}
    {_named("function", "function_expression method_definition")}
    {_named("definition", "class_declaration class")}
    (variable_declarator name: (identifier) @name value: {_LAMBDA}) @function
    (assignment_expression
        left: [(identifier) (member_expression)] @name right: {_LAMBDA}) @function
    (pair key: (property_identifier) @name value: {_LAMBDA}) @function
    (export_statement (_ (variable_declarator name: (identifier) @name) @definition))
    (program (_ (variable_declarator name: (identifier) @name value: (_) @value) @definition)
        (#not-match? @value "^(await )?(require|import)[(]"))
"""
_JAVASCRIPT = f"{_SCRIPT} (field_definition property: (_) @name value: {_LAMBDA}) @function"
_TYPESCRIPT = f"""{_SCRIPT}
    (public_field_definition name: (_) @name value: {_LAMBDA}) @function
    {_named("definition", "abstract_class_declaration interface_declaration enum_declaration")}
    {_named("definition", "type_alias_declaration internal_module")}
    {_named("declaration", "function_signature method_signature abstract_method_signature")}
"""
_CLASSES = _named("definition", "class_declaration interface_declaration enum_declaration")
_METHODS = """
    (method_declaration name: (_) @name body: (_)) @function
    (method_declaration name: (_) @name !body) @declaration
"""
_JAVA = f"""
    [(line_comment) (block_comment)] @preamble
    {_CLASSES} {_METHODS}
    {_named("definition", "record_declaration annotation_type_declaration enum_constant")}
    {_named("function", "constructor_declaration")}
    (field_declaration (variable_declarator name: (_) @name) (#match? @name "^[A-Z]")) @definition
"""
_C_SHARP = f"""
    [(comment) (documentation_comment)] @preamble
    {_CLASSES} {_METHODS}
    {_named("definition", "struct_declaration record_declaration delegate_declaration")}
    {_named("function", "constructor_declaration property_declaration")}
    (field_declaration (modifier) @mark (_ (variable_declarator name: (_) @name))
        (#eq? @mark "const")) @definition
"""
_PHP = f"""
    (comment) @preamble
    {_CLASSES} {_METHODS}
    {_named("definition", "trait_declaration")}
    {_named("function", "function_definition")}
    (const_declaration (const_element . (name) @name)) @definition
"""
_GO = f"""
    (comment) @preamble
    {_named("function", "function_declaration")}
    {_named("definition", "type_spec type_alias const_spec var_spec")}
    {_named("declaration", "method_elem")}
    (method_declaration receiver: (_ (_ type: (_) @owner)) name: (_) @name) @function
"""
_RUST = f"""
    [(line_comment) (block_comment) (attribute_item)] @preamble
    {_named("function", "function_item macro_definition")}
    {_named("definition", "struct_item enum_item union_item trait_item const_item static_item")}
    {_named("declaration", "function_signature_item")}
    (source_file (type_item name: (_) @name) @definition)
    (mod_item name: (_) @name body: (_)) @definition
    (impl_item type: (_) @name) @declaration
"""
_RUBY = f"""
    (comment) @preamble
    {_named("function", "method singleton_method")}
    {_named("definition", "class module")}
    (assignment left: (constant) @name) @definition
"""
_PROTOTYPE = """[
    (function_declarator) (_ (function_declarator)) (_ (pointer_declarator (function_declarator)))
]"""
_C = f"""
    (comment) @preamble
    (function_definition declarator: (_) @name body: (_)) @function
    (declaration declarator: {_PROTOTYPE} @name) @declaration
    (type_definition declarator: (_) @name) @definition
    (struct_specifier name: (_) @name body: (_)) @definition
    (union_specifier name: (_) @name body: (_)) @definition
    (enum_specifier name: (_) @name body: (_)) @definition
    (preproc_def name: (_) @name value: (_)) @definition
    (preproc_function_def name: (_) @name) @definition
    (translation_unit (declaration declarator: (init_declarator) @name) @definition)
"""
_CPP = f"""{_C}
    "template" @preamble
    (class_specifier name: (_) @name body: (_)) @definition
    {_named("definition", "alias_declaration concept_definition")}
    (field_declaration declarator: {_PROTOTYPE} @name (#not-match? @name "^[*]*[(]")) @declaration
"""
_GRAMMARS = {
    suffix: grammar
    for suffixes, grammar in {
        ".py .pyi .pyw": ("python", "language", _PYTHON),
        ".js .jsx .mjs .cjs": ("javascript", "language", _JAVASCRIPT),
        ".ts .mts .cts": ("typescript", "language_typescript", _TYPESCRIPT),
        ".tsx": ("typescript", "language_tsx", _TYPESCRIPT),
        ".java": ("java", "language", _JAVA),
        ".cs": ("c_sharp", "language", _C_SHARP),
        ".php": ("php", "language_php", _PHP),
        ".go": ("go", "language", _GO),
        ".rs": ("rust", "language", _RUST),
        ".rb .rake": ("ruby", "language", _RUBY),
        ".c": ("c", "language", _C),
        ".h .cc .cpp .cxx .hh .hpp .hxx .cu .cuh": ("cpp", "language", _CPP),
    }.items()
    for suffix in suffixes.split()
}
_ARGUMENTS = re.compile(r"[<\[(].*", re.DOTALL)
_TEMPLATE_OWNER = re.compile(r"<[^:]{0,200}>(?=::)")
_NO_NAMES = {"module", "exports", "prototype", "this", "self", "mut", "dyn"}


@cache
def _compiled(package: str, function: str, query: str) -> tuple["Language", "Query"]:
    from tree_sitter import Language, Query

    language = Language(getattr(importlib.import_module(f"tree_sitter_{package}"), function)())
    return language, Query(language, query)


def _parsed(text: str, lines: list[str], grammar: tuple[str, str, str]) -> _Found | None:
    """The definitions by tree-sitter. None if its recovery from errors takes too long."""
    from tree_sitter import Parser, QueryCursor

    language, query = _compiled(*grammar)
    source = text.encode(errors="replace")
    deadline = thread_time() + 0.5 + len(source) * _SECONDS_PER_BYTE

    def is_late(*_: object) -> bool:
        return thread_time() > deadline

    try:
        tree = Parser(language).parse(
            lambda at, _: source[at : at + 4096], progress_callback=is_late
        )
    except ValueError:
        return None
    cursor = QueryCursor(query)
    cursor.set_max_start_depth(40)  # Generated expressions can be nested thousands deep.
    matches = cursor.matches(tree.root_node, progress_callback=is_late)
    if is_late():
        return None
    found, preambles = [], {}
    for _, captures in matches:
        [kind] = captures.keys() & {"function", "definition", "declaration", "preamble"}
        (first, column), (last, end) = captures[kind][0].start_point, captures[kind][0].end_point
        last -= last > first and end == 0  # It ends with its line break.
        if kind != "preamble":
            names = [*_names(captures.get("owner", [])), *_names(captures["name"])]
            if names:
                found.append(_Definition(first, last, tuple(names), kind))
        elif not lines[first][: min(column, 200)].strip():
            preambles[last] = first
    return found, preambles


def _names(nodes: list["Node"]) -> Iterator[str]:
    """The parts of a name: ``Pump`` and ``start`` for ``*Pump<T>::start(int)``."""
    for node in nodes:
        while node.type.endswith("_declarator") and node.named_child_count:
            node = node.child_by_field_name("declarator") or node.named_children[-1]
        name = (node.text or b"")[:_LONGEST_NAME].decode(errors="ignore")
        name = _ARGUMENTS.sub("", _TEMPLATE_OWNER.sub("", name))
        parts = re.findall(r"(?<![\w'])[~#]?[\w$]+[?!]?", name)
        yield from (part for part in parts if part not in _NO_NAMES or [part] == parts)


# Other languages.

_UNPARSED = """.kt .kts .scala .swift .dart .groovy .m .mm .zig .jl .ex .exs .pl .pm .lua .r .pyx
    .pxi .vue .svelte .sh .bash .zsh .ps1 .proto .sql .toml .ini .cfg .conf"""
_SUFFIXES = {*_GRAMMARS, *_UNPARSED.split()}
_NAME = r"([^\W\d][\w$]{0,200}+(?:(?:\.|::?|-)[\w$]{1,200}+){0,8}+)"
_DEFINING_LINE = re.compile(
    rf"""(?: (?:[a-z]+\ ){{0,4}}?
            (?:defp?|defmodule|class|function|func|fn|fun|sub|struct|enum|interface|trait|object
              |module|protocol|extension|message|service)\ (?!class\ )(?:<[^<>]{{1,80}}>\ )?{_NAME}
        | cp?def\ (?:[^(=]*[\ *&])?{_NAME}\(
        | (?:const\ )?{_NAME}\ (?:=|<-)\ (?:async\ )?(?:function\b|\([^()]*+\)\ =>)
        | (?:[\w<>?*]++\ \*?){{0,4}}?(?!(?:if|for|while|switch|catch)\b){_NAME}\([^;{{}}()]*+\)
            (?:\ async)?\ \{{
        | (?i:create\ (?:or\ replace\ )?(?:\w+\ )?
            (?:table|view|function|procedure|trigger|type|index)
            \ (?:if\ not\ exists\ )?)["`\[]?{_NAME}
        | \[\[?{_NAME}\]\]?$
    )""",
    re.VERBOSE,
)
_COMMENT_LINE = re.compile(r"#(?!!|include|import)|//|/?\*|@|--")


def _matched(lines: list[str]) -> _Found:
    """The definitions by how their lines begin. Each runs to the next that is indented no more."""
    starts, preambles = [], {}
    for number, line in enumerate(lines):
        code = line.lstrip()
        if _COMMENT_LINE.match(code):
            preambles[number] = number
        elif match := _DEFINING_LINE.match(code.rstrip()[:500]):
            starts.append((number, len(line) - len(code), match[match.lastindex or 0]))
    found: list[_Definition] = []
    unended: list[tuple[int, int, str]] = []
    for start in [*starts, (len(lines), 0, "")]:
        while unended and unended[-1][1] >= start[1]:
            first, _, name = unended.pop()
            found.append(_Definition(first, start[0] - 1, (name,), "definition"))
        unended.append(start)
    return found, preambles
