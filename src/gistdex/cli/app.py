"""The table of commands, and how failures become one line and an exit status."""

import atexit
import gc
import io
import logging
import os
import re
import sys
import warnings
from collections.abc import Callable
from importlib import import_module

import typer

from gistdex._util.progress import notices
from gistdex.cli.output import notice
from gistdex.cli.parameters import command
from gistdex.errors import GistdexError, UsageError

COMMANDS = {
    "Documents": [
        "documents.index", "models.learn", "documents.get", "documents.update",
        "documents.delete", "documents.sources", "documents.export",
    ],
    "Search": [
        "search.search", "search.similar", "search.complete", "search.words",
        "tasks.duplicates", "search.synonyms", "tasks.join",
    ],
    "Serving": ["serve.serve", "serve.token", "serve.mcp"],
    "Filtering": ["watches.filter"],
    "Labels": ["labels.label", "labels.classify", "tasks.clusters", "tasks.map"],
    "Measuring": ["evaluation.run", "evaluation.eval", "evaluation.tune"],
    "Models": ["models.models", "models.topics", "evaluation.compare"],
    "Upkeep": [
        "upkeep.info", "upkeep.check", "upkeep.compact", "upkeep.reanalyse", "upkeep.backup",
        "upkeep.cache",
    ],
}  # fmt: skip
"""By the panel of the help, each command's module and function."""
_WATCH_COMMANDS = "add", "preview", "edit", "list_", "remove", "restore", "matches"


def _command(path: str) -> Callable[..., None]:
    module, name = path.split(".")
    return command(getattr(import_module(f"gistdex.cli.{module}"), name))


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"gistdex {version('gistdex')}")
        raise typer.Exit


def _root(
    _: bool = typer.Option(False, "--version", callback=_print_version, help="Print the version."),
) -> None:
    """Search that learns what your documents mean, from your documents."""


def build_app(only: str | None = None) -> typer.Typer:
    """The whole command, or `only` one subcommand, since each takes time to load and build."""
    every = [(panel, path) for panel, paths in COMMANDS.items() for path in paths]
    chosen = [pair for pair in every if pair[1].endswith(f".{only}")]
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=not chosen,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for panel, path in chosen or every:
        app.command(rich_help_panel=panel)(_command(path))
    if not chosen:
        about = "Keep standing queries, and see what they matched."
        watch = typer.Typer(help=about, no_args_is_help=True)
        for name in _WATCH_COMMANDS:
            watch.command(name.rstrip("_"))(_command(f"watches.{name}"))
        app.add_typer(watch, name="watch", rich_help_panel="Filtering")
    return app


class _NoticeHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        notice(record.getMessage())


def _arguments() -> list[str] | None:
    """The arguments, with a space before a pasted query that starts with a dash like an option."""
    if sys.argv[1:2] != ["search"]:
        return None
    return [f" {one}" if re.match(r"-[^\s=]*\s", one) else one for one in sys.argv[1:]]


def main() -> None:
    # Searching the libraries' objects for cycles, as they load and at exit, slows a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    notices.handlers, notices.propagate = [_NoticeHandler()], False
    notices.setLevel(logging.INFO)
    warnings.showwarning = lambda message, *_, **__: notice(str(message))
    try:
        try:
            build_app(only=sys.argv[1] if sys.argv[1:] else None)(_arguments(), prog_name="gistdex")
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (GistdexError, OSError) as error:
        notice(f"error: {error}")
        sys.exit(2 if isinstance(error, UsageError) else 1)
