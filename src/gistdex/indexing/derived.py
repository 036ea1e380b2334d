"""What follows every write: bringing up to date the structures that only make searches quicker."""

from gistdex.progress import Progress
from gistdex.store.postings.merging import update_postings
from gistdex.store.store import Store
from gistdex.store.vectors.ivf_cache import update_ivf


def after_write(store: Store, progress: Progress) -> None:
    """Call it once the write has committed. Searches are right without it, only slower."""
    update_postings(store)
    update_ivf(store, progress)
