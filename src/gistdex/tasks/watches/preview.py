"""What a watch would match, before it is kept."""

from collections.abc import Sequence

import numpy as np

from gistdex.errors import UsageError
from gistdex.query.fields import Fields
from gistdex.query.options import Ranking
from gistdex.query.where import parse_filter
from gistdex.store.sqlite.documents import Rows
from gistdex.store.whole import WholeSnapshot
from gistdex.tasks.common.labels import headline
from gistdex.tasks.watches.definition import checked, with_examples, with_threshold
from gistdex.tasks.watches.scoring import ScoredSample, floor_of
from gistdex.tasks.watches.watch import Match, Watch, WatchPreview

_NEAR_MISSES = 5
_THRESHOLDS = [step / 20 for step in range(21)]


def preview_watch(
    whole: WholeSnapshot,
    query: str,
    like: Sequence[str],
    where: str | None,
    threshold: float | None,
    syntax: bool,
    k: int,
) -> WatchPreview:
    if k < 0:
        raise UsageError(f"k is 0 or more, not {k}")
    parse_filter(where or "", None, Fields(whole.reader))  # A field yet to come has no preview.
    watch = with_threshold(Watch("preview", query, where=where, syntax=syntax), threshold)
    sample = ScoredSample(
        whole, [checked(with_examples(watch, like, whole), whole.reader)], Ranking()
    )
    calibration = sample.calibration(0)
    scores, eligible = sample.scores(0, calibration), sample.eligible(0)
    passing = scores >= floor_of(calibration.threshold)

    def best(among: np.ndarray, count: int) -> list[Match]:
        rows, own = sample.rows[among], scores[among].tolist()
        ranked = zip(own, whole.read(Rows.ids, rows), rows.tolist(), strict=True)
        top = sorted(ranked, key=lambda one: (-one[0], one[1]))[:count]
        titles = map(headline, whole.documents(np.array([row for _, _, row in top], np.int64)))
        return [
            Match(watch.name, id, score, t) for (score, id, _), t in zip(top, titles, strict=True)
        ]

    return WatchPreview(
        threshold=calibration.threshold,
        default_threshold=sample.default_threshold(0, scores),
        would_match=calibration.would_match,
        documents=calibration.documents,
        matches=best(eligible & passing, k),
        near_misses=best(eligible & ~passing & (scores > 0), _NEAR_MISSES),
        counts=list(zip(_THRESHOLDS, sample.counts(0, scores, _THRESHOLDS), strict=True)),
    )
