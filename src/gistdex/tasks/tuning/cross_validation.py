"""Fitting the keyword weight and the ranker, and measuring each on queries that it has not seen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from gistdex._util.arrays import offsets_of
from gistdex._util.progress import Progress
from gistdex.engine import Candidates, Fusion
from gistdex.engine.plan import Plan
from gistdex.query.options import Ranking
from gistdex.search.paging import HEAD_DEPTH, PagedRanking
from gistdex.search.query_log import Judged, QueryLog, bag_of
from gistdex.search.ranker import Ranker
from gistdex.search.retriever import untuned_keyword_weight
from gistdex.search.searcher import Searcher
from gistdex.search.signals import FEATURE
from gistdex.store.reader import Reader
from gistdex.tasks.tuning.training_data import TrainingQrels

# The ranking loss, and its descent in the signals' weights and in the encoder's word vectors.
#
# For one query, with scores s and gains g over its candidates (ListNet; Cao et al. 2007):
#
#     L = -sum_d g_d / sum(g) log softmax(s)_d        dL/ds = softmax(s) - g / sum(g)

_RIDGE = 1.0
_SHARPNESS = 10.0
"""Turns fused scores, which end near 1, into the softmax's."""
_EPOCHS, _RATE = 4, 0.02


def fit_weights(signals: Sequence[np.ndarray], gains: Sequence[np.ndarray]) -> np.ndarray:
    """The signals' weights of least loss, from each query's (candidates, signals) and gains."""
    from scipy.optimize import minimize  # Slow to import, and every `learn` imports this module.

    useful = [i for i, own in enumerate(gains) if own.any()]
    if not useful:
        return np.zeros(signals[0].shape[1])
    x = np.concatenate([signals[i] - signals[i].mean(axis=0) for i in useful])
    scale = np.where(x.std(axis=0) > 1e-6, x.std(axis=0), np.inf)
    x /= scale
    targets = np.concatenate([gains[i] / gains[i].sum() for i in useful])
    sizes = [len(gains[i]) for i in useful]
    starts, wanted = offsets_of(sizes)[:-1], targets @ x

    def softmax(w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores = x @ w
        tops = np.maximum.reduceat(scores, starts)
        odds = np.exp(scores - np.repeat(tops, sizes))
        sums = np.add.reduceat(odds, starts)
        return odds / np.repeat(sums, sizes), tops + np.log(sums)

    def loss(w: np.ndarray) -> tuple[float, np.ndarray]:
        shares, log_sums = softmax(w)
        return log_sums.sum() - wanted @ w + _RIDGE * w @ w / 2, shares @ x - wanted + _RIDGE * w

    def curvature(w: np.ndarray) -> np.ndarray:
        weighted = x * softmax(w)[0][:, None]
        means = np.add.reduceat(weighted, starts)
        return x.T @ weighted - means.T @ means + _RIDGE * np.eye(len(w))

    start = np.zeros(x.shape[1])
    return minimize(loss, start, jac=True, hess=curvature, method="trust-exact", tol=1e-2).x / scale


class Example(NamedTuple):
    """A query and its candidates, as the encoder sees them."""

    words: np.ndarray
    """The query's words, as rows of the table of shifts."""
    weights: np.ndarray
    vectors: np.ndarray
    """The candidates' vectors, in float16 since every query's are held at once."""
    scores: np.ndarray
    """Their scores before tuning."""
    gains: np.ndarray
    fold: int


def shift_gradient(example: Example, vectors: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """dL/dS at the example's words, for s = sharpness (score + vector . sum_w weight(w) S[w]).

    `shifts` holds several tables side by side: (the example's words, tables, dimensions).
    """
    moves = np.tensordot(example.weights, shifts, 1)
    scores = _SHARPNESS * (example.scores + moves @ vectors.T)
    errors = np.exp(scores - scores.max(axis=1, keepdims=True))
    errors /= errors.sum(axis=1, keepdims=True)
    errors -= example.gains / example.gains.sum()
    return example.weights[:, None, None] * (_SHARPNESS * errors @ vectors)


def fit_shifts(examples: Sequence[Example], words: int, folds: int) -> np.ndarray:
    """Tables of shifts: (words, folds + 1, dimensions). Table f has not seen fold f."""
    shifts = np.zeros((words, folds + 1, examples[0].vectors.shape[1]), np.float32)
    rng = np.random.default_rng(0)
    for epoch in range(_EPOCHS):
        for i in rng.permutation(len(examples)):
            example = examples[i]
            vectors = example.vectors.astype(np.float32)
            gradient = shift_gradient(example, vectors, shifts[example.words])
            gradient[:, example.fold] = 0
            shifts[example.words] -= _RATE * (1 - epoch / _EPOCHS) * gradient
    return shifts


# Cross-validation

FOLDS = 5
MOST_FITTED = 3_000
"""Queries beyond this many are remembered, but not fitted to."""
KEYWORD_WEIGHTS = np.arange(1, 20) / 20

Item = TypeVar("Item")


@dataclass
class CrossValidation:
    """What was fitted to all the queries, and how such fits did on held-out ones."""

    lexical: str
    model: Any
    """The fingerprint of the model that `shifts` are for."""
    queries: list[Judged]
    untuned_weight: float
    untuned: np.ndarray
    """Each query's nDCG@10."""
    keyword_weight: float
    reweighted: np.ndarray
    """Each query's nDCG@10 at the keyword weight that the other folds chose."""
    weights: dict[str, float]
    shifts: dict[str, np.ndarray]
    """For each term, how it moves the vector of a query that has it."""
    ranked: np.ndarray
    """Each query's nDCG@10 by a ranker that has seen only the other folds."""


def cross_validate(
    reader: Reader,
    training: TrainingQrels,
    evaluation: TrainingQrels,
    lexical: str,
    features: Sequence[str],
    progress: Progress,
) -> CrossValidation:
    """Learn from `training`, and measure by the gains in `evaluation`."""
    texts = sorted(training)
    texts = [texts[i] for i in np.random.default_rng(0).permutation(len(texts))]
    # A keyword weight that is given turns off whatever was tuned before.
    usual = untuned_keyword_weight(reader)
    searcher = Searcher(reader, Ranking(lexical=lexical, keyword_weight=usual))
    queries, plans, examples, untuned, by_weight = [], [], [], [], []
    words: dict[str, int] = {}
    for place, text in enumerate(texts):
        paged, best = searcher.query(text, deep=True), max(training[text].values())
        gains = {id: gain / best for id, gain in training[text].items()}
        queries.append(query := Judged(text, bag_of(paged.plan), gains))
        progress("Searching", place + 1, len(texts))
        if place >= MOST_FITTED:
            continue
        plans.append(paged.plan)
        head = _Head(paged.head, evaluation[text])
        untuned.append(head.ndcg(np.asarray(paged.fusion.scores(paged.head))))
        fusions = (Fusion(paged.head, paged.plan, weight) for weight in KEYWORD_WEIGHTS)
        fused = np.array([fusion.scores(paged.head) for fusion in fusions])
        by_weight.append([head.ndcg(fused), head.ndcg(fused, HEAD_DEPTH)])
        if paged.plan.vector is not None and reader.learned and reader.learned.encoder.dot_product:
            examples += _example(reader, paged, query, words, place % FOLDS)

    tables = np.zeros((0, FOLDS + 1, 0))
    if examples:
        tables = fit_shifts(examples, len(words), FOLDS)
    shifts = [dict(zip(words, table, strict=True)) for table in tables.swapaxes(0, 1)]
    weight, reweighted = _choose_keyword_weight(np.array(by_weight), usual)
    weights, ranked = _fit_ranker(reader, plans, queries, evaluation, shifts, features, progress)
    before = lexical, reader.learned and reader.learned.fingerprint, queries, usual
    return CrossValidation(
        *before, np.array(untuned), weight, reweighted, weights, shifts[-1], ranked
    )


def _choose_keyword_weight(ndcg: np.ndarray, usual: float) -> tuple[float, np.ndarray]:
    """The best weight, and each query's nDCG@10 at the weight that the other folds choose.

    `ndcg` is (queries, at 10 and at 100, weights). The deeper, steadier measure chooses.
    """
    folds = np.arange(len(ndcg)) % FOLDS
    nearest_default = 1e-9 * np.abs(KEYWORD_WEIGHTS - usual)
    chosen = np.array(
        [(ndcg[folds != f, 1].mean(axis=0) - nearest_default).argmax() for f in range(FOLDS + 1)]
    )
    return float(KEYWORD_WEIGHTS[chosen[-1]]), ndcg[np.arange(len(ndcg)), 0, chosen[folds]]


def _fit_ranker(
    reader: Reader,
    plans: Sequence[Plan],
    queries: Sequence[Judged],
    evaluation: TrainingQrels,
    shifts: Sequence[dict[str, np.ndarray]],
    features: Sequence[str],
    progress: Progress,
) -> tuple[dict[str, float], np.ndarray]:
    """The signals' weights, and each query's held-out nDCG@10.

    A query's signals come from the other folds' judgements, as a new query's would.
    """
    unweighted = {FEATURE + name: 0.0 for name in features}
    rankers = [
        Ranker(reader, unweighted, QueryLog(_outside(queries, fold)), shifts[fold].get)
        for fold in range(FOLDS)
    ]
    fitted, heads, signals, gains = queries[:MOST_FITTED], [], [], []
    for place, query in enumerate(fitted):
        plan, guidance = rankers[place % FOLDS].guide(plans[place])
        paged = PagedRanking(reader, plan, untuned_keyword_weight(reader))
        columns = guidance.signals(paged).of(paged.head)
        heads.append(_Head(paged.head, evaluation[query.text]))
        gains.append(_gains(paged.head, query.gains))
        signals.append(np.column_stack(list(columns.values())))
        progress("Tuning", place + 1, len(fitted))
    weights = [fit_weights(_outside(signals, f), _outside(gains, f)) for f in range(FOLDS + 1)]
    held_out = [head.ndcg(signals[i] @ weights[i % FOLDS]) for i, head in enumerate(heads)]
    named = dict(zip(columns, weights[-1].tolist(), strict=True))
    return {name: w for name, w in named.items() if w}, np.array(held_out)


def _outside(items: Sequence[Item], fold: int) -> list[Item]:
    return [item for place, item in enumerate(items) if place % FOLDS != fold]


def _example(
    reader: Reader, paged: PagedRanking, query: Judged, words: dict[str, int], fold: int
) -> list[Example]:
    """A query with its candidates and the answers that they miss, if any answer has a code."""
    assert reader.learned
    missed = sorted(query.gains.keys() - set(paged.head.ids))
    parts = [paged.head]
    if missed:
        parts.append(reader.score(paged.plan, reader.require(missed)))
    coded = ~np.isnan(np.concatenate([part.semantic for part in parts]))
    gains = np.concatenate([_gains(part, query.gains) for part in parts])[coded]
    if not gains.any():
        return []
    vectors = np.concatenate([reader.learned.vectors_of(part) for part in parts])
    example = Example(
        np.array([words.setdefault(term, len(words)) for term in query.bag], int),
        np.array(list(query.bag.values()), np.float32),
        vectors[coded].astype(np.float16),
        np.concatenate([paged.fusion.scores(part) for part in parts])[coded].astype(np.float32),
        gains.astype(np.float32),
        fold,
    )
    return [example]


def _gains(candidates: Candidates, gains: Mapping[str, float]) -> np.ndarray:
    return np.array([gains.get(id, 0.0) for id in candidates.ids])


class _Head:
    """A query's candidates, to measure any scores of."""

    def __init__(self, candidates: Candidates, gains: Mapping[str, float]) -> None:
        self._gains = _gains(candidates, gains)
        self._by_id = np.argsort(np.array(candidates.ids, str))
        self._ideal = np.sort(list(gains.values()))[::-1]

    def ndcg(self, scores: np.ndarray, depth: int = 10) -> np.ndarray:
        """nDCG of the scores along their last axis. Ties break by id, as in a search."""
        order = self._by_id[np.argsort(-scores[..., self._by_id], kind="stable")[..., :depth]]
        discounts, ideal = 1 / np.log2(np.arange(depth) + 2), self._ideal[:depth]
        found = self._gains[order] @ discounts[: order.shape[-1]]
        return found / (ideal @ discounts[: len(ideal)])
