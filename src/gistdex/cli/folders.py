"""Opening an index or a plain folder alike."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from gistdex.cli.output import progress_bars
from gistdex.errors import UsageError
from gistdex.index import Index
from gistdex.store.store import exists

if TYPE_CHECKING:
    from gistdex.cache import CachedFolder


def plain_folder(
    path: Path, scheduler: str | None = None, hidden: bool = False
) -> "CachedFolder | None":
    """The folder's entry in the cache. None if the path is an index, or was meant to be one."""
    if not exists(path):
        from gistdex.cache import CachedFolder, is_plain_folder

        if is_plain_folder(path):
            if scheduler:
                raise UsageError(f"{path} is a plain folder, with no shards: leave out --scheduler")
            return CachedFolder(path, Index, hidden)
    elif hidden:
        raise UsageError(f"{path} is an index already: give --hidden to gistdex index instead")
    return None


def open_for_reading(
    path: Path, scheduler: str | None = None, hidden: bool = False, read_only: bool = False
) -> Index:
    """The index at the path, or that of a plain folder, brought up to date once."""
    if not (folder := plain_folder(path, scheduler, hidden)):
        return Index.open(path, read_only, scheduler=scheduler)
    if folder.is_stale():
        with progress_bars() as progress:
            folder.sync(progress)
    return folder.open(read_only)


def refuse_to_overwrite(output: Path, index: Index, inputs: Iterable[str] = ()) -> None:
    """Results hold no texts, so they must not take the place of a file of documents."""
    if output.exists():
        for path in [*inputs, *(source.path for source in index.sources())]:
            if path and Path(path).exists() and output.samefile(path):
                raise UsageError(f"{output} holds the documents themselves: write to another file")


@contextmanager
def served(
    target: "CachedFolder | Path", read_only: bool, scheduler: str | None
) -> Iterator[tuple[Index, Callable[[], str | None] | None]]:
    """The index, and for a folder, what a server calls to bring it up to date before an answer."""
    if isinstance(target, Path):
        with Index.open(target, read_only, scheduler=scheduler) as index:
            yield index, None
    else:
        from gistdex.cache import BackgroundSync

        with target.open(read_only) as index, closing(BackgroundSync(target)) as sync:
            yield index, sync.catch_up
