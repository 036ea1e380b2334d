"""The command that serves an agent."""

from contextlib import suppress

from gistdex.cli.options import IndexPath, Scheduler
from gistdex.errors import import_extra
from gistdex.index import Index


def mcp(path: IndexPath, scheduler: Scheduler = None) -> None:
    """Let an agent search and read the index: MCP, over standard input and output."""
    import_extra("mcp", "mcp", "gistdex mcp")
    from gistdex.agent.server import build_server

    with Index.open(path, True, scheduler=scheduler) as index, suppress(KeyboardInterrupt):
        build_server(index, path.resolve().name.removesuffix(".gdx")).run("stdio")
