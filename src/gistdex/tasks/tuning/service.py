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
from gistdex.tasks.tuning.cross_validation import (
    FOLDS,
    CrossValidation,
    cross_validate,
)
from gistdex.tasks.tuning.training_data import (
    TrainingQrels,
    among_indexed,
    corrected_clicks,
    from_clicks,
    from_judgements,
)

FEWEST_QUERIES = FOLDS
MOST_QUERIES = 20_000
_CHANCE = 0.1
"""A gain counts if a two-sided paired t-test puts it under this: 5% on the side that matters."""


@dataclass(frozen=True)
class Tuning:
    """The measures are mean nDCG@10, each query's from a fit that did not see it."""

    source: str
    """"judgements" or "clicks"."""
    queries: int
    kept: str | None
    """"ranker", "keyword weight", or None where the old ranking stays."""
    keyword_weight: float
    """The best on these queries."""
    untuned: float
    with_keyword_weight: float
    with_ranker: float
    weights: Mapping[str, float]
    """The ranker's, by signal."""

    @property
    def gain(self) -> float:
        """That of what was kept."""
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
    """From the judgements, or with none from the log of clicks."""
    Ranking(lexical=lexical)
    if (queries is None) != (qrels is None):
        raise UsageError("give both queries and judgements, or neither to tune from clicks")
    with store.read() as snapshot:
        if queries is None or qrels is None:
            source, training = "clicks", from_clicks(snapshot)
        else:
            asked, judged = runs.load_judged(queries, qrels)
            source, training = "judgements", from_judgements(snapshot, asked, judged)
        if len(training) < FEWEST_QUERIES:
            raise InputError(
                f"tuning needs {source} for at least {FEWEST_QUERIES} different queries, and there "
                f"are {len(training)}: " + ("judge more" if qrels else "give QUERIES and QRELS")
            )
        outcome = _Outcome(snapshot, training, source, lexical, progress)
    if outcome.tuning.kept:
        with store.write() as batch:
            outcome.keep(batch)
    return outcome.tuning


def tune_again(store: Store, progress: Progress) -> None:
    """For a new model. With no gain the ranking is the usual one, until the next model."""
    with store.read() as snapshot:
        if not (last := snapshot.settings.tuned_from):
            return
        remembered = {query.text: query.gains for query in ranker.judged_queries(snapshot)}
        by_clicks = last["source"] == "clicks" and from_clicks(snapshot)
        training = by_clicks or among_indexed(snapshot, remembered)
        outcome = None
        if len(training) >= FEWEST_QUERIES:
            outcome = _Outcome(snapshot, training, last["source"], last["lexical"], progress)
    with store.write() as batch:
        if batch.before.settings.tuned_from != last:
            return
        if outcome and outcome.tuning.kept:
            outcome.keep(batch)
        else:
            _turn_off(batch)
    notices.info("tuned again: %s", outcome.tuning if outcome else "too few judgements are left")


def reset(store: Store) -> bool:
    with store.write() as batch:
        _turn_off(batch)
        batch.remove_entries(ranker.QUERIES)
        batch.update_settings(tuned_from=None)
        return bool(batch.before.settings.tuned_from)


def _turn_off(batch: WriteTransaction) -> None:
    batch.remove_entries(ranker.SHIFT)
    batch.update_settings(ranker=None, keyword_weights=None)


class _Outcome:
    def __init__(
        self,
        snapshot: Snapshot,
        training: TrainingQrels,
        source: str,
        lexical: str,
        progress: Progress,
    ) -> None:
        reader, self._lexical = Reader.of(snapshot, [snapshot], snapshot.learned), lexical
        self._model = snapshot.learned and snapshot.learned.fingerprint
        fullest = nlargest(MOST_QUERIES, training, key=lambda text: sum(training[text].values()))
        # A document's count of clicks would give away those of the query that is held out.
        features = sorted(
            feature_names(Fields(reader).kinds_by_path())
            - ({CLICKS} if source == "clicks" else set())
        )
        training = {text: training[text] for text in fullest}
        # Doubt falls mostly on clicks far down, so as a measure it would favour the old ranking.
        evaluation = training | corrected_clicks(snapshot) if source == "clicks" else training
        self._trial = trial = cross_validate(
            reader, training, evaluation, lexical, features, progress
        )
        self.tuning = Tuning(
            source,
            len(trial.untuned),
            _winner(trial),
            trial.keyword_weight,
            float(trial.untuned.mean()),
            float(trial.reweighted.mean()),
            float(trial.ranked.mean()),
            trial.weights,
        )

    def keep(self, batch: WriteTransaction) -> None:
        trial, lexical = self._trial, self._lexical
        _turn_off(batch)
        batch.update_settings(tuned_from={"source": self.tuning.source, "lexical": lexical})
        batch.put_entry(ranker.QUERIES, "", list(map(tuple, trial.queries)))
        helps = trial.reweighted.mean() > trial.untuned.mean()
        weight = trial.keyword_weight if helps else trial.untuned_weight
        batch.update_settings(keyword_weights={lexical: weight})
        if self.tuning.kept == "ranker":
            kept = {"lexical": lexical, "model": self._model, "weights": trial.weights}
            batch.update_settings(ranker=kept)
            for term, shift in trial.shifts.items():
                batch.put_entry(ranker.SHIFT, term, shift.astype(float).round(4).tolist())


def _winner(trial: CrossValidation) -> str | None:
    def is_better(held_out: np.ndarray) -> bool:
        p = paired_p(held_out, trial.untuned)
        return held_out.mean() > trial.untuned.mean() and p is not None and p < _CHANCE

    tried = {"keyword weight": trial.reweighted, "ranker": trial.ranked}
    better = [name for name, held_out in tried.items() if is_better(held_out)]
    return max(better, key=lambda name: tried[name].mean(), default=None)
