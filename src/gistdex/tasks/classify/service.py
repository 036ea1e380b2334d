"""`classify` and `suggest` on an index."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np

from gistdex._util.progress import Progress, notices
from gistdex.document import Document
from gistdex.errors import UsageError
from gistdex.formats.options import Reading
from gistdex.formats.tables.table import column_key
from gistdex.ingest.reading import read_given, stored_reader
from gistdex.models.classifier import active_learning
from gistdex.models.classifier.space import Features
from gistdex.models.classifier.trained import Classifier, Decisions, has_evidence, require_classes
from gistdex.models.labelled import Labelled
from gistdex.models.registry import model_named
from gistdex.store.sqlite.documents import Rows
from gistdex.store.whole import WholeSnapshot
from gistdex.tasks.classify.results import Classification, Prediction
from gistdex.tasks.common.cache import cached, digest
from gistdex.tasks.common.collection import Collection
from gistdex.tasks.common.labels import headline

MOST_SUGGESTIONS = 1_000
_BLOCK = 5_000
_MOST_SCORED = 20_000


class IndexClassifier:
    """The classifier of one field, or of the labels, as of one snapshot."""

    def __init__(
        self,
        snapshot: WholeSnapshot,
        field: str | None,
        reading: Reading,
        progress: Progress,
        use_model: bool = False,
    ) -> None:
        self._collection = Collection(snapshot, reading.text, use_model, progress)
        self._field, self._reading = field, reading
        if field and column_key(field) in self._collection.text:
            raise UsageError(f"{field} cannot be predicted from itself: leave it out of --text")
        self._labels = self._collection.labels(field)
        self._labelled = Labelled.of(self._labels)
        self._unlabelled = np.delete(np.arange(len(self._labels)), self._labelled.positions)

    def classify(
        self,
        records: Any,
        sources: Sequence[str | os.PathLike[str]],
        ids: Sequence[str] | None,
        threshold: float,
    ) -> Classification:
        if not 0 <= threshold <= 1:
            raise UsageError(f"the threshold is a probability, from 0 to 1, not {threshold}")
        if (records is not None) + bool(sources) + (ids is not None) > 1:
            raise UsageError("classify takes records, sources or ids: give only one of them")
        if any(isinstance(given, str | os.PathLike) for given in (records, sources, ids)):
            raise UsageError("classify takes a list, not one string: wrap it in a list")
        if records is None and not sources:
            positions = self._unlabelled if ids is None else self._collection.positions(ids)
            return self._stored(positions, threshold)
        reader = stored_reader(self._collection.snapshot.settings, self._reading)
        if isinstance(records, Sequence):
            records = [
                Document(str(i), r) if isinstance(r, str) else r for i, r in enumerate(records)
            ]
        stream = read_given(reader, records, sources)
        result = self._new(stream, threshold)
        for file in reader.unreadable:
            notices.warning("skipped %s", file.message)
        return result

    def best_guesses(self) -> Iterator[tuple[int, str]]:
        """The position and likeliest label of each unlabelled document that gives evidence."""
        classifier = self._classifier()
        scores, accepted = _decisions(classifier, self._collection.features(self._unlabelled), 0)
        for row in np.flatnonzero(accepted.any(axis=1)):
            yield self._unlabelled[row], classifier.classes[scores[row].argmax()]

    def suggest(self, n: int, skip: Iterable[str]) -> list[Prediction]:
        if not 0 <= n <= MOST_SUGGESTIONS:
            raise UsageError(f"cannot suggest {n} documents: ask for up to {MOST_SUGGESTIONS:,}")
        collection, skipped = self._collection, set(skip)
        free = [i for i in self._unlabelled.tolist() if collection.ids[i] not in skipped]
        if not (n and free):
            return []
        can_classify = len(self._labelled.classes) > 1
        # Cover matters most at first. With many labels the doubtful few must be searched out.
        looked_at = np.clip(
            20 * len(self._labelled.positions), active_learning.CANDIDATES, _MOST_SCORED
        )
        drawn = np.random.default_rng(len(free)).permutation(free)[:looked_at]
        features = Features.joined(list(collection.features(drawn)))
        uncertainty = np.ones(len(drawn))
        if can_classify:
            uncertainty = active_learning.uncertainties(
                self._classifier().decide(features).probabilities
            )
        readable = np.flatnonzero(has_evidence(features))
        kept = readable[
            np.argsort(-uncertainty[readable], kind="stable")[: active_learning.CANDIDATES]
        ]
        known = (block.topics for block in collection.features(self._labelled.positions))
        chosen = drawn[
            kept[active_learning.choose(features.topics[kept], uncertainty[kept], known, n)]
        ]
        if can_classify:
            return list(self._stored(chosen, 0))
        titles = collection.headlines(chosen)
        return [
            Prediction(collection.ids[i], t, (), {}) for i, t in zip(chosen, titles, strict=True)
        ]

    def _stored(self, positions: np.ndarray, threshold: float) -> Classification:
        collection, classifier = self._collection, self._classifier()
        decisions = _decisions(classifier, collection.features(positions), threshold)
        ids = [collection.ids[i] for i in positions]
        return Classification(classifier, ids, collection.headlines(positions), decisions)

    def _new(self, documents: Iterator[Document], threshold: float) -> Classification:
        # The first block is read before training, so that a bad file is refused at once.
        blocks = iter(lambda: list(islice(documents, _BLOCK)), [])
        first = list(islice(blocks, 1))
        classifier = self._classifier()
        ids: list[str] = []
        titles: list[str] = []

        def features() -> Iterator[Features]:
            for block in chain(first, blocks):
                ids.extend(document.id for document in block)
                titles.extend(map(headline, block))
                yield self._collection.features_of(block)
                self._collection.progress("Classifying", len(ids), None)

        return Classification(
            classifier, ids, titles, _decisions(classifier, features(), threshold)
        )

    def _classifier(self) -> Classifier:
        collection, labelled = self._collection, self._labelled
        require_classes(labelled, self._remedy())

        times = collection.whole.read(Rows.change_times, collection.rows[labelled.positions])
        batches = np.unique(times, return_inverse=True)[1]

        def fit() -> Classifier:
            from gistdex.models.classifier.training import train

            features = Features.joined(list(collection.features(labelled.positions)))
            space, progress = collection.space, collection.progress
            return train(features, labelled, space, len(collection), progress, batches)

        learned = collection.snapshot.learned
        if collection.encoder and learned and model_named(learned.name).uses_labels:
            notices.warning(
                "%s may have learned from these labels, which makes the probabilities and the "
                "estimate too hopeful",
                learned.name,
            )
        key, variant = (
            digest(collection.key, self._labels, batches),
            [self._field, collection.variant],
        )
        return cached(collection.snapshot, Classifier, variant, key, fit)

    def _remedy(self) -> str:
        if not self._field:
            return "add some with gistdex label; classify --suggest 20 lists good documents for it"
        known = ", ".join(self._collection.snapshot.settings.types) or "none"
        return f"add some with gistdex label --field {self._field}; the fields are: {known}"


def _decisions(classifier: Classifier, blocks: Iterable[Features], threshold: float) -> Decisions:
    none = np.zeros((0, len(classifier.classes)), np.float32)
    parts = [Decisions(none, none > 0), *(classifier.decide(block, threshold) for block in blocks)]
    return Decisions(*map(np.concatenate, zip(*parts, strict=True)))
