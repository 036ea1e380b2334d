"""What must follow a change of model."""

from gistdex.progress import Progress
from gistdex.store.store import Store
from gistdex.tasks.filtering.keeping import recalibrate
from gistdex.tasks.tuning.tuning import tune_again


def refresh(store: Store, progress: Progress) -> None:
    recalibrate(store, progress)
    tune_again(store, progress)
