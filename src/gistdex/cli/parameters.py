"""How a command declares its arguments and options: each as it reads in the help.

    def search(query: str = argument("QUERY"), k: int = option("-k N", "How many.", 10)): ...

`command` turns such a function into one that Typer takes.
"""

import copy
import functools
import inspect
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from typer import Argument, Option

from gistdex.errors import UsageError


class _Declared(NamedTuple):
    info: Any
    """Typer's `Argument` or `Option`."""
    convert: Callable[[Any], Any] = lambda given: given
    """From what Typer has parsed to what the command gets."""
    parsed_as: Any = None
    """The type that Typer parses, if it is not the parameter's own."""


def argument(usage: str, about: str | None = None, default: Any = None) -> Any:
    """``NAME`` is required, and ``[NAME]`` is not. ``NAME...`` is a list."""
    info = Argument(default if usage.startswith("[") else ..., metavar=usage, help=about)
    return _Declared(info, _listed) if "..." in usage else _Declared(info)


def option(usage: str, about: str, default: Any = None, **settings: Any) -> Any:
    """An option such as ``-o --output FILE``. ``--on/--off`` is None unless it is given."""
    names = [word for word in usage.split() if word.startswith("-")]
    metavar = " ".join(usage.split()[len(names) :]) or None
    return _Declared(Option(default, *names, metavar=metavar, help=about, **settings))


def repeatable(usage: str, about: str) -> Any:
    """An option whose values make a list."""
    return option(usage, f"{about.rstrip('.')}; repeatable.")._replace(convert=_listed)


def _listed(given: list | None) -> list:
    return given or []


def flag(usage: str, about: str) -> Any:
    """True if it is given."""
    return option(usage, about, False)


def unless(usage: str, about: str) -> Any:
    """A flag that switches something off: True unless it is given."""
    return flag(usage, about)._replace(convert=operator.not_)


def pairs(usage: str, about: str, read: Callable[[str], Any] = str) -> Any:
    """A repeatable ``--option NAME=VALUE``, as a dictionary. `read` reads one value."""

    def convert(given: list[str] | None) -> dict[str, Any]:
        found = {}
        for pair in given or ():
            key, equals, value = pair.partition("=")
            if not (key and equals):
                name = usage.split()[0]
                raise UsageError(f"{name} takes NAME=VALUE, and {pair!r} is not of that form")
            found[key.strip()] = read(value.strip())
        return found

    return option(usage, about)._replace(convert=convert, parsed_as=list[str] | None)


def group(options: type, panel: str | None = None) -> Any:
    """The options that a class declares. The command gets those that were given, by name."""
    members = {}
    for name, kind in inspect.get_annotations(options).items():
        declared = getattr(options, name)
        info = copy.copy(declared.info)
        info.rich_help_panel = panel
        members[name] = _Declared(info, declared.convert, declared.parsed_as or kind)
    return members


def command(function: Callable[..., object]) -> Callable[..., None]:
    own = inspect.signature(function).parameters

    @functools.wraps(function)
    def run(**given: Any) -> None:
        def value_of(name: str, declared: _Declared | dict[str, _Declared]) -> Any:
            if isinstance(declared, _Declared):
                return declared.convert(given[name])
            chosen = (key for key, one in declared.items() if given[key] != one.info.default)
            return {key: value_of(key, declared[key]) for key in chosen}

        function(**{name: value_of(name, one.default) for name, one in own.items()})

    parameters = []
    for one in own.values():
        members = one.default if isinstance(one.default, dict) else {one.name: one.default}
        for name, (info, _, parsed_as) in members.items():
            kind = parsed_as or one.annotation
            parameters.append(one.replace(name=name, default=info, annotation=kind))
    vars(run)["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {one.name: one.annotation for one in parameters}
    return run
