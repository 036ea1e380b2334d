"""`tune`: keeping what did better on held-out queries, and undoing it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from heapq import nlargest
from typing import Any

import numpy as np

from gistdex._util.progress import Progress, notices
from gistdex.errors import InputError, UsageError
from gistdex.evaluation.report import paired_p
from gistdex.query.fields import Fields
from gistdex.query.options import Ranking
from gistdex.search import ranker
from gistdex.search.features import CLICKS, feature_names
from gistdex.store.reader import Reader
from gistdex.store.snapshot import Snapshot
from gistdex.store.store import Store
from gistdex.store.transaction import WriteTransaction
from gistdex.tasks.common import runs
from gistdex.tasks.tuning import training_data
from gistdex.tasks.tuning.cross_validation import FOLDS, CrossValidation, cross_validate
from gistdex.tasks.tuning.training_data import TrainingQrels, from_clicks, from_judgements

FEWEST_QUERIES = FOLDS
MOST_QUERIES = 20_000
_CHANCE = 0.1
"""A gain counts if a two-sided paired t-test puts it under this: 5% on the side that matters."""


@dataclass(frozen=True)
class Tuning:
    """What `tune` found. Each measure is a mean nDCG@10, of queries that the fit had not seen."""

    source: str
    """What it learned from: "judgements" or "clicks"."""
    queries: int
    kept: str | None
    """What is now in use: "ranker", "keyword weight", or None if the old ranking stays."""
    keyword_weight: float
    """The weight that was best on these queries."""
    untuned: float
    with_keyword_weight: float
    with_ranker: float
    weights: Mapping[str, float]
    """The ranker's weight for each signal."""

    @property
    def gain(self) -> float:
        """The rise in nDCG@10 from what was kept."""
        measures = {"ranker": self.with_ranker, "keyword weight": self.with_keyword_weight}
        return measures[self.kept] - self.untuned if self.kept else 0.0

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"gain": self.gain}

    def __str__(self) -> str:
        if not self.kept:
            return f"no clear gain on {self.queries:,} held-out queries"
        return (
            f"the tuned {self.kept} raises nDCG@10 from {self.untuned:.3f} to "
            f"{self.untuned + self.gain:.3f} on {self.queries:,} held-out queries"
        )


def tune(
    store: Store,
    queries: runs.Queries | None,
    qrels: runs.Judgements | None,
    lexical: str,
    progress: Progress,
) -> Tuning:
    """Tune from the judgements, or with none from the log of clicks."""
    Ranking(lexical=lexical)  # It refuses an unknown score.
    if (queries is None) != (qrels is None):
        raise UsageError("give both queries and judgements, or neither to tune from clicks")
    with store.read() as snapshot:
        if queries is None or qrels is None:
            source, training = "clicks", from_clicks(snapshot)
        else:
            source = "judgements"
            training = from_judgements(snapshot, *runs.load_judged(queries, qrels))
        if len(training) < FEWEST_QUERIES:
            raise InputError(
                f"tuning needs {source} for at least {FEWEST_QUERIES} different queries, and there "
                f"are {len(training)}: " + ("judge more" if qrels else "give QUERIES and QRELS")
            )
        tuning, trial = _try(snapshot, training, source, lexical, progress)
    if tuning.kept:
        with store.write() as batch:
            _keep(batch, tuning, trial)
    return tuning


def tune_again(store: Store, progress: Progress) -> None:
    """Repeat the last tuning for a new model. With no gain, the ranking is the usual one again."""
    with store.read() as snapshot:
        if not (last := snapshot.settings.tuned_from):
            return
        remembered = {query.text: query.gains for query in ranker.judged_queries(snapshot)}
        by_clicks = last["source"] == "clicks" and from_clicks(snapshot)
        training = by_clicks or training_data.among_indexed(snapshot, remembered)
        tuning = None
        if len(training) >= FEWEST_QUERIES:
            tuning, trial = _try(snapshot, training, last["source"], last["lexical"], progress)
    with store.write() as batch:
        if batch.before.settings.tuned_from != last:  # It was tuned or reset meanwhile.
            return
        if tuning and tuning.kept:
            _keep(batch, tuning, trial)
        else:
            _turn_off(batch)
    notices.info("tuned again: %s", tuning or "too few judgements are left")


def reset(store: Store) -> bool:
    with store.write() as batch:
        _turn_off(batch)
        batch.remove_entries(ranker.QUERIES)
        batch.update_settings(tuned_from=None)
        return bool(batch.before.settings.tuned_from)


def _turn_off(batch: WriteTransaction) -> None:
    batch.remove_entries(ranker.SHIFT)
    batch.update_settings(ranker=None, keyword_weights=None)


def _try(
    snapshot: Snapshot, training: TrainingQrels, source: str, lexical: str, progress: Progress
) -> tuple[Tuning, CrossValidation]:
    reader = Reader.of(snapshot, [snapshot], snapshot.learned)
    fullest = nlargest(MOST_QUERIES, training, key=lambda text: sum(training[text].values()))
    evaluation = training = {text: training[text] for text in fullest}
    features = feature_names(Fields(reader).kinds_by_path())
    if source == "clicks":
        # A document's count of clicks would give away those of the query that is held out.
        features = features - {CLICKS}
        # Training discounts rare clicks, which lie far down. That would favour the old ranking.
        evaluation = training | training_data.corrected_clicks(snapshot)
    trial = cross_validate(reader, training, evaluation, lexical, sorted(features), progress)
    means = [float(ndcg.mean()) for ndcg in (trial.untuned, trial.reweighted, trial.ranked)]
    summary = source, len(trial.untuned), _winner(trial), trial.keyword_weight
    return Tuning(*summary, means[0], means[1], means[2], trial.weights), trial


def _keep(batch: WriteTransaction, tuning: Tuning, trial: CrossValidation) -> None:
    _turn_off(batch)
    batch.update_settings(tuned_from={"source": tuning.source, "lexical": trial.lexical})
    batch.put_entry(ranker.QUERIES, "", list(map(tuple, trial.queries)))
    helps = tuning.with_keyword_weight > tuning.untuned
    weight = trial.keyword_weight if helps else trial.untuned_weight
    batch.update_settings(keyword_weights={trial.lexical: weight})
    if tuning.kept == "ranker":
        kept = {"lexical": trial.lexical, "model": trial.model, "weights": trial.weights}
        batch.update_settings(ranker=kept)
        for term, shift in trial.shifts.items():
            batch.put_entry(ranker.SHIFT, term, shift.astype(float).round(4).tolist())


def _winner(trial: CrossValidation) -> str | None:
    """The better of the two ways of tuning, among those that clearly beat the usual ranking."""

    def is_better(held_out: np.ndarray) -> bool:
        p = paired_p(held_out, trial.untuned)
        return held_out.mean() > trial.untuned.mean() and p is not None and p < _CHANCE

    tried = {"keyword weight": trial.reweighted, "ranker": trial.ranked}
    better = [name for name, held_out in tried.items() if is_better(held_out)]
    return max(better, key=lambda name: tried[name].mean(), default=None)
