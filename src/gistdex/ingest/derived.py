"""What follows every write: bringing up to date the structures that only make searches quicker."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from gistdex.progress import Progress
from gistdex.store.postings.merging import update_postings
from gistdex.store.store import Store
from gistdex.store.vectors.ivf_cache import update_ivf

if TYPE_CHECKING:
    from gistdex.store.transaction import WriteTransaction


def after_write(store: Store, progress: Progress) -> None:
    """Call it once the write has committed. Searches are right without it, only slower."""
    update_postings(store)
    update_ivf(store, progress)


@contextmanager
def editing(store: Store) -> Iterator["WriteTransaction"]:
    """A write that seldom adds rows. Labelling does, and those are then inverted."""
    with store.write() as batch:
        yield batch
    if batch.totals.last_row > batch.before.totals.last_row:
        update_postings(store)
