"""What tasks keep in step: they fit a new model again, and forget deleted documents."""

from collections.abc import Callable
from dataclasses import asdict, replace

from gistdex._util.progress import Progress
from gistdex.search import ranker
from gistdex.store import references
from gistdex.store.model import LOST
from gistdex.store.rebuild import Compaction
from gistdex.store.transaction import WriteTransaction
from gistdex.store.whole import WholeIndex, WholeSnapshot
from gistdex.tasks.tuning.service import tune_again
from gistdex.tasks.watches.registry import REMOVED, recalibrate
from gistdex.tasks.watches.watch import Watch, put_watch, stored_watches

_MOST_LOST = 0.2
"""A model that loses more than this share of its terms is learned again."""


def after_learn(index: WholeIndex, progress: Progress) -> None:
    """Fit again whatever was fitted to the old model: the watches' thresholds, and the tuning."""
    recalibrate(index, progress)
    tune_again(index.root, progress)


def forget_deleted(index: WholeIndex) -> Compaction:
    """Erase what tuning, clicks and watches keep of deleted documents. The rest is to compact."""
    with index.write() as write:
        whole, root = write.before, write.root
        aside = root.ledger.aside()
        waiting = {id for _, id in aside} | {entry.alias for entry in aside.values()}

        def is_held(id: str) -> bool:
            return id in waiting or whole.find(id) is not None

        lost_ids = (id for id in references.referenced_ids(whole.root) if not is_held(id))
        references.refile(root, dict.fromkeys(lost_ids))
        _from_watches(whole, root, is_held)
        _from_tuning(whole, root, is_held)
        lost_terms = _lost_terms(whole)
        learned = whole.root.learned
        if learned and len(lost_terms) > _MOST_LOST * len(learned.query.terms):
            root.update_settings(learned_from=0)  # Learning is due.
        has_deleted = any(shard.state.has_deleted for shard in whole.shards)
    return Compaction(lost_terms, rebuilds=has_deleted or bool(lost_terms))


def _lost_terms(whole: WholeSnapshot) -> frozenset[str]:
    """The model's terms that no document has any more, unless it was learned from other files."""
    learned = whole.root.learned
    if not learned or whole.root.settings.learned_from is None:
        return frozenset()
    terms = [term for term in learned.query.terms if not term.startswith(LOST)]
    held = whole.reader.statistics({word for term in terms for word in term.split()}).terms
    return frozenset(term for term in terms if not all(word in held for word in term.split()))


def _from_watches(
    whole: WholeSnapshot, root: WriteTransaction, is_held: Callable[[str], bool]
) -> None:
    """Drop deleted examples and matches. A watch keeps those of their words that others have."""

    def without_lost(watch: Watch) -> Watch:
        if all(map(is_held, watch.like)):
            return watch
        held = whole.reader.statistics(watch.example_terms).terms
        terms = {term: count for term, count in watch.example_terms.items() if term in held}
        return replace(watch, like=tuple(filter(is_held, watch.like)), example_terms=terms)

    for watch in stored_watches(whole.root).values():
        if (kept := without_lost(watch)) != watch:
            put_watch(root, kept)
    for name, entry in whole.root.entries(REMOVED).items():
        watch = without_lost(Watch.from_entry(entry["watch"]))
        matches = {id: match for id, match in entry["matches"].items() if is_held(id)}
        root.put_entry(REMOVED, name, entry | {"watch": asdict(watch), "matches": matches})


def _from_tuning(
    whole: WholeSnapshot, root: WriteTransaction, is_held: Callable[[str], bool]
) -> None:
    """Drop each judged query whose documents have all gone, and the shifts of its words."""
    judged = ranker.judged_queries(whole.root)
    pruned = (q._replace(gains={id: g for id, g in q.gains.items() if is_held(id)}) for q in judged)
    if (kept := [query for query in pruned if query.gains]) != judged:
        root.put_entry(ranker.QUERIES, "", list(map(tuple, kept)))
        still_used = {term for query in kept for term in query.bag}
        for term in {term for query in judged for term in query.bag} - still_used:
            root.remove_entries(ranker.SHIFT, term)
