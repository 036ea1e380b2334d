"""The commands that serve people and agents."""

import logging
import signal
import warnings
from contextlib import suppress
from pathlib import Path

from gistdex._util.progress import notices
from gistdex.cli.folders import plain_folder, served
from gistdex.cli.options import HIDDEN, INDEX_OR_FOLDER, PARAMS, RERANK_MODEL, SCHEDULER
from gistdex.cli.output import counted, notice, progress_bars
from gistdex.cli.parameters import flag, option, repeatable, unless
from gistdex.errors import UsageError, import_extra
from gistdex.index import Index

_TOKEN = option(
    "--token SECRET", "The server's secret, which callers present.", envvar="GISTDEX_TOKEN"
)


def serve(
    path: Path = INDEX_OR_FOLDER,
    host: str = option("--host H", "An address. Any but this one needs a token.", "127.0.0.1"),
    port: int = option("--port P", "0 takes a free one.", 8000, min=0, max=65535),
    read_only: bool = flag("--read-only", "Refuse every change."),
    token: str | None = _TOKEN,
    names: list[str] = repeatable("--allow-host NAME", "Another name of the server."),
    origins: list[str] = repeatable("--allow-origin URL", "A site that may call the API."),
    max_request: int = option("--max-request MB", "The largest request or upload.", 100, min=1),
    timeout: float = option("--timeout SECONDS", "A search that takes longer is stopped.", 10),
    log_clicks: bool = unless("--no-clicks", "Do not log clicks for `gistdex tune`."),
    open_page: bool = flag("--open", "Open the page in a browser."),
    rerank_model: str | None = RERANK_MODEL,
    hidden: bool = HIDDEN,
    scheduler: str | None = SCHEDULER,
) -> None:
    """Start the web app and its JSON API. Creates the index if need be.

    A plain folder of files is served read-only, since a cache is no place for labels or uploads.
    """
    import webbrowser
    from threading import Thread

    from gistdex.web import Access, create_app
    from gistdex.web.server import address_of, listen, server_for

    is_empty = path.is_dir() and not any(path.iterdir())  # An index is made there.
    folder = None if is_empty else plain_folder(path, scheduler, hidden)
    read_only = read_only or bool(folder)
    access = Access(
        host=host,
        token=token,
        names=tuple(names),
        read_only=read_only,
        largest_request=max_request * 1_000_000,
        origins=tuple(origins),
        search_seconds=timeout,
        rerank_model=rerank_model,
    )
    for printer in notices.handlers:  # How each batch was read goes to its caller instead.
        printer.setLevel(logging.WARNING)
    # The answers say so themselves.
    warnings.filterwarnings("ignore", "the index has no model yet")
    with listen(host, port) as listener:
        if not read_only:
            is_new = not path.exists()
            Index.create(path, exist_ok=True).close()
            if is_new:
                notice(f"made the empty index {path}")
        if folder:
            with progress_bars() as progress:
                folder.read(progress)
        with served(folder or path, read_only, scheduler) as (index, catch_up):
            name = path.resolve().name.removesuffix(".gdx")
            app = create_app(
                index, access, name=name, log_clicks=log_clicks, before_answer=catch_up
            )
            address = address_of(listener)
            # uvicorn raises the signal again once it has stopped, and the index has yet to close.
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            notice(f"serving {counted(len(index), 'document')} at {address} (Ctrl-C stops it)")
            if folder:
                notice("a plain folder is read-only: for labels and uploads, run gistdex index")
            if open_page:  # A browser in the terminal would block until it is closed.
                Thread(target=webbrowser.open, args=[address], daemon=True).start()
            with suppress(KeyboardInterrupt):
                server_for(app).run([listener])


def token(
    where: str = option("--where EXPR", "The filter, such as \"customer = 'acme'\".", ...),
    params: dict = PARAMS,
    expires: str = option("--expires TIME", "How long it lasts, such as 30m, 12h, 7d or 2w.", "1h"),
    secret: str | None = _TOKEN,
) -> None:
    """Print a token for `serve` that only searches and reads the documents that pass a filter."""
    from gistdex.tasks.watches.record import seconds_in
    from gistdex.web import Access

    if not (seconds := seconds_in(expires)):
        raise UsageError(f"cannot read {expires!r} as a length of time: write 30m, 12h, 7d or 2w")
    print(Access(token=secret).sign(where, params, seconds))


def mcp(
    path: Path = INDEX_OR_FOLDER, scheduler: str | None = SCHEDULER, hidden: bool = HIDDEN
) -> None:
    """Let an agent search and read an index or a folder: MCP, over standard input and output."""
    import_extra("mcp", "mcp", "gistdex mcp")
    from gistdex.agent.server import build_server

    target = plain_folder(path, scheduler, hidden) or path
    with served(target, True, scheduler) as (index, catch_up), suppress(KeyboardInterrupt):
        build_server(index, path.resolve().name.removesuffix(".gdx"), catch_up).run("stdio")
