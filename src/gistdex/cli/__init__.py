"""The `gistdex` command. Each subcommand is a thin call of one method of `Index`."""

from gistdex.cli.app import main

__all__ = ["main"]
