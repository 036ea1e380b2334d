"""What follows a change of model: all that was fitted to the old one is fitted again."""

from gistdex._util.progress import Progress
from gistdex.store.whole import WholeIndex
from gistdex.tasks.tuning.service import tune_again
from gistdex.tasks.watches.registry import recalibrate


def after_learn(index: WholeIndex, progress: Progress) -> None:
    recalibrate(index, progress)
    tune_again(index.root, progress)
