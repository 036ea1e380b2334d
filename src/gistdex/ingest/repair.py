"""Checking an index, and repairing it."""

from gistdex.ingest.learn import Recipe, learn
from gistdex.progress import Progress
from gistdex.store.integrity.check import problems
from gistdex.store.integrity.rebuild import rebuild
from gistdex.store.store import Store


def check(store: Store, repair: bool, progress: Progress) -> list[str]:
    if repair:
        model_was_lost = rebuild(store, progress, salvages=True)
        if model_was_lost:
            learn(store, Recipe.stored(store), (), progress)
    return problems(store, progress)
