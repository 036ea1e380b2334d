"""What follows a change of model: all that was fitted to the old one is fitted again."""

from gistdex.progress import Progress
from gistdex.store.store import Store
from gistdex.tasks.tuning.service import tune_again
from gistdex.tasks.watches.registry import recalibrate


def after_learn(store: Store, progress: Progress) -> None:
    recalibrate(store, progress)
    tune_again(store, progress)
