"""What must follow a change of model."""

from gistdex.progress import Progress
from gistdex.store.store import Store
from gistdex.tasks.tuning.service import tune_again
from gistdex.tasks.watches.registry import recalibrate


def refresh(store: Store, progress: Progress) -> None:
    recalibrate(store, progress)
    tune_again(store, progress)
