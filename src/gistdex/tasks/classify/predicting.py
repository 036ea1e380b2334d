"""`classify` and `suggest` on an index."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

import numpy as np

from gistdex.errors import UsageError
from gistdex.indexing.adding import stored_reader
from gistdex.models.classifier import choosing
from gistdex.models.classifier.space import Features
from gistdex.models.classifier.trained import Classifier, Verdicts, has_evidence, require_classes
from gistdex.models.labelled import Labelled
from gistdex.progress import Progress, notices
from gistdex.sources.reader import Reader, Sourced
from gistdex.sources.reading import Reading
from gistdex.store.snapshot import Snapshot
from gistdex.tabular.table import column_key
from gistdex.tasks.cache import cached, digest
from gistdex.tasks.classify.results import Classification, Prediction
from gistdex.tasks.collection import Collection, headline

MOST_SUGGESTIONS = 1_000
_BLOCK = 5_000
_MOST_DOUBTED = 20_000


class Sorter:
    """The classifier of one field, or of the labels, as of one snapshot."""

    def __init__(
        self, snapshot: Snapshot, field: str | None, text: Sequence[str], progress: Progress
    ) -> None:
        self._collection = Collection(snapshot, [text] if isinstance(text, str) else text, progress)
        self._field = field
        if field and column_key(field) in self._collection.text:
            raise UsageError(f"{field} cannot be predicted from itself: leave it out of --text")
        self._labels = self._collection.labels(field)
        self._labelled = Labelled.of(self._labels)
        self._unlabelled = np.setdiff1d(np.arange(len(self._labels)), self._labelled.positions)

    def stored(self, ids: Sequence[str] | None, threshold: float) -> Classification:
        """These documents of the index, or else all its unlabelled ones."""
        positions = self._unlabelled if ids is None else self._collection.positions(ids)
        return self._judged(positions, threshold)

    def new(
        self, read: Callable[[Reader], Iterable[Sourced]], reading: Reading, threshold: float
    ) -> Classification:
        classifier = self._classifier(threshold)
        _, reader = stored_reader(self._collection.snapshot.settings, reading)
        documents = (sourced.document for sourced in read(reader))
        ids, titles = [], []

        def blocks() -> Iterator[Features]:
            while block := list(islice(documents, _BLOCK)):
                ids.extend(document.id for document in block)
                titles.extend(map(headline, block))
                yield self._collection.features_of(block)
                self._collection.progress("Classifying", len(ids), None)

        verdicts = _verdicts(classifier, blocks(), threshold)
        for file in reader.unreadable:
            notices.warning("skipped %s", file.message)
        return Classification(classifier, ids, titles, verdicts)

    def suggest(self, n: int, skip: Iterable[str]) -> list[Prediction]:
        if not 0 <= n <= MOST_SUGGESTIONS:
            raise UsageError(f"cannot suggest {n} documents: ask for up to {MOST_SUGGESTIONS:,}")
        collection, skipped = self._collection, set(skip)
        free = [i for i in self._unlabelled.tolist() if collection.ids[i] not in skipped]
        if not (n and free):
            return []
        can_judge = len(self._labelled.classes) > 1
        # Cover matters most at first. With many labels the doubtful few must be searched out.
        looked_at = np.clip(20 * len(self._labelled.positions), choosing.CANDIDATES, _MOST_DOUBTED)
        drawn = np.random.default_rng(len(free)).permutation(free)[:looked_at]
        features = Features.joined(list(collection.features(drawn)))
        doubt = np.ones(len(drawn))
        if can_judge:
            doubt = choosing.doubts(self._classifier().judge(features).probabilities)
        readable = np.flatnonzero(has_evidence(features))
        kept = readable[np.argsort(-doubt[readable], kind="stable")[: choosing.CANDIDATES]]
        known = (block.topics for block in collection.features(self._labelled.positions))
        chosen = drawn[kept[choosing.choose(features.topics[kept], doubt[kept], known, n)]]
        if can_judge:
            return list(self._judged(chosen, 0))
        titles = collection.headlines(chosen)
        return [
            Prediction(collection.ids[i], t, (), {}) for i, t in zip(chosen, titles, strict=True)
        ]

    def _judged(self, positions: np.ndarray, threshold: float) -> Classification:
        collection, classifier = self._collection, self._classifier(threshold)
        verdicts = _verdicts(classifier, collection.features(positions), threshold)
        ids = [collection.ids[i] for i in positions]
        return Classification(classifier, ids, collection.headlines(positions), verdicts)

    def _classifier(self, threshold: float = 0) -> Classifier:
        if not 0 <= threshold <= 1:
            raise UsageError(f"the threshold is a probability, from 0 to 1, not {threshold}")
        collection, labelled = self._collection, self._labelled
        require_classes(labelled, self._remedy())

        def fit() -> Classifier:
            from gistdex.models.classifier.training import train

            features = Features.joined(list(collection.features(labelled.positions)))
            return train(features, labelled, collection.space.pool, collection.progress)

        key = digest(collection.key, self._labels)
        return cached(collection.snapshot, Classifier, [self._field, collection.text], key, fit)

    def _remedy(self) -> str:
        if not self._field:
            return "add some with gistdex label; classify --suggest 20 lists good documents for it"
        known = ", ".join(self._collection.snapshot.settings.get("types", {})) or "none"
        return f"add some with gistdex label --field {self._field}; the fields are: {known}"


def _verdicts(classifier: Classifier, blocks: Iterable[Features], threshold: float) -> Verdicts:
    none = np.zeros((0, len(classifier.classes)), np.float32)
    parts = [Verdicts(none, none > 0), *(classifier.judge(block, threshold) for block in blocks)]
    return Verdicts(*map(np.concatenate, zip(*parts, strict=True)))
