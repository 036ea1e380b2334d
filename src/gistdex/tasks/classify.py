"""`classify` and `suggest` on an index, and what they return."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import chain, compress, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, overload

import numpy as np
import orjson

from gistdex._util.arrays import CHUNK
from gistdex._util.files import replacing, suffix_among
from gistdex._util.notebook import frame_of
from gistdex._util.progress import Progress, notices
from gistdex._util.spreadsheet import write_csv
from gistdex.document import Document
from gistdex.errors import UsageError
from gistdex.formats.options import Reading, Sources
from gistdex.formats.tables.table import column_key
from gistdex.ingest.reading import read_given
from gistdex.models.classifier.active_learning import CANDIDATES, choose, uncertainties
from gistdex.models.classifier.space import Features
from gistdex.models.classifier.trained import Classifier, Decisions, has_evidence, require_classes
from gistdex.models.classifier.training import train
from gistdex.models.labelled import Labelled
from gistdex.models.registry import model_named
from gistdex.store.sqlite.documents import Rows
from gistdex.store.whole import WholeSnapshot
from gistdex.tasks.common.cache import cached, digest
from gistdex.tasks.common.collection import Collection
from gistdex.tasks.common.labels import headline

if TYPE_CHECKING:
    import pandas as pd

FEWEST_FOR_ESTIMATE = 20
SUFFIXES = (".csv", ".jsonl", ".json")
MOST_SUGGESTIONS = 1_000
_MOST_SCORED = 20_000
_Z = 1.96


@dataclass(frozen=True)
class Prediction:
    """What the classifier says of one document."""

    id: str
    title: str
    """The document's title, or else how its text begins."""
    labels: tuple[str, ...]
    """The accepted labels, best first. There are none when the classifier abstains."""
    scores: dict[str, float]
    """Every label's probability, best first."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"labels": list(self.labels)}


@dataclass(frozen=True)
class Estimate:
    """How well the classifier did on labelled documents that it was not trained on."""

    measure: str
    """Either "accuracy" or, where documents have several labels, "micro-F1"."""
    value: float
    margin: float
    """Half the width of a 95% interval."""
    documents: int
    """How many labelled documents were tested."""
    over_represented: tuple[str, ...] = ()
    """Classes with far more of the labels than of the collection, whose documents count less."""

    @classmethod
    def of(cls, classifier: Classifier) -> Self | None:
        """The estimate, or None if the labels are too few or too unlike the other documents."""
        weights = classifier.held_out_weights
        # Kish's effective sample size.
        effective = float(weights.sum() ** 2 / (weights @ weights)) if len(weights) else 0
        if effective < FEWEST_FOR_ESTIMATE:
            return None
        right, possible = (weights @ classifier.held_out).tolist()
        # Agresti and Coull's interval, which does not vanish when every answer was right.
        padded = effective + _Z**2
        middle = (right / possible * effective + _Z**2 / 2) / padded
        margin = _Z * math.sqrt(middle * (1 - middle) / padded)
        measure = "accuracy" if classifier.exclusive else "micro-F1"
        surplus = tuple(compress(classifier.classes, np.less(classifier.class_weights, 1)))
        return cls(measure, right / possible, margin, len(weights), surplus)

    def __str__(self) -> str:
        text = (
            f"estimated {self.measure} {self.value:.0%} ± {max(self.margin, 0.01):.0%}, "
            f"by cross-validation on {self.documents:,} labelled documents"
        )
        if self.over_represented:
            text += f", allowing for the surplus of {', '.join(self.over_represented)}"
        return text


class Classification(Sequence[Prediction]):
    """A sequence with a `Prediction` for each document, and a summary of them all.

    Each prediction is made when it is read, so a million take little memory.
    """

    def __init__(
        self, classifier: Classifier, ids: list[str], titles: list[str], decisions: Decisions
    ) -> None:
        self.counts = dict(zip(classifier.classes, classifier.counts.tolist(), strict=True))
        """How many labelled documents each label had."""
        accepted = decisions.accepted.sum(axis=0).tolist()
        self.predicted = dict(zip(classifier.classes, accepted, strict=True))
        """How many of these documents were given each label."""
        self.estimate = Estimate.of(classifier)
        """An `Estimate`, or None if the labels are too few or too unlike the other documents."""
        self.abstentions = int((~decisions.accepted.any(axis=1)).sum())
        """How many of these documents were given no label."""
        self._classes, self._ids, self._titles = classifier.classes, ids, titles
        self._decisions = decisions

    def __len__(self) -> int:
        return len(self._ids)

    def __repr__(self) -> str:
        return f"<Classification of {len(self):,} documents into {len(self.counts)} classes>"

    @overload
    def __getitem__(self, place: int) -> Prediction: ...
    @overload
    def __getitem__(self, place: slice) -> list[Prediction]: ...
    def __getitem__(self, place: int | slice) -> Prediction | list[Prediction]:
        if isinstance(place, slice):
            return [self[i] for i in range(len(self))[place]]
        probabilities, accepted = (part[place] for part in self._decisions)
        order = np.argsort(-probabilities, kind="stable")
        names = [self._classes[column] for column in order.tolist()]
        return Prediction(
            self._ids[place],
            self._titles[place],
            tuple(self._classes[column] for column in order[accepted[order]]),
            dict(zip(names, probabilities[order].astype(float).round(6).tolist(), strict=True)),
        )

    def to_frame(self) -> "pd.DataFrame":
        """A pandas frame with a row for each document.

        Its columns are `id`, `title`, the best accepted `label` and its `probability` (missing
        where the classifier abstains), all accepted `labels`, and ``scores.NAME`` for each class.
        """
        scores = {name: f"scores.{name}" for name in self._classes}
        rows = (
            {
                "id": p.id,
                "title": p.title,
                "label": p.labels[0] if p.labels else None,
                "probability": p.scores[p.labels[0]] if p.labels else math.nan,
                "labels": list(p.labels),
                **{scores[name]: score for name, score in p.scores.items()},
            }
            for p in self
        )
        return frame_of(rows, ["id", "title", "label", "probability", "labels", *scores.values()])


def save_predictions(predictions: Iterable[Prediction], path: Path, to_label: bool = False) -> None:
    """Write JSON, or CSV that `label` reads. With `to_label`, its labels are left to fill in."""
    suffix = suffix_among(path, SUFFIXES)
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        if suffix == ".json":
            file.write(orjson.dumps([p.to_dict() for p in predictions]).decode() + "\n")
        elif suffix == ".jsonl":
            file.writelines(orjson.dumps(p.to_dict()).decode() + "\n" for p in predictions)
        elif to_label:
            blanks = ((p.id, "", "; ".join(p.labels), p.title) for p in predictions)
            write_csv(file, ("id", "label", "guess", "title"), blanks)
        else:
            rows = (
                (p.id, label, round(p.scores[label], 4) if label else "", p.title)
                for p in predictions
                for label in p.labels or ("",)
            )
            write_csv(file, ("id", "label", "probability", "title"), rows)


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
        self, records: Any, sources: Sources, ids: Sequence[str] | None, threshold: float
    ) -> Classification:
        if not 0 <= threshold <= 1:
            raise UsageError(f"the threshold is a probability, from 0 to 1, not {threshold}")
        if (records is not None) + bool(sources) + (ids is not None) > 1:
            raise UsageError("classify takes records, sources or ids: give only one of them")
        if any(isinstance(given, str | os.PathLike) for given in (records, ids)):
            raise UsageError("classify takes a list, not one string: wrap it in a list")
        if records is None and not sources:
            positions = self._unlabelled if ids is None else self._collection.positions(ids)
            return self._stored(positions, threshold)
        if isinstance(records, Sequence):
            records = [
                Document(str(i), r) if isinstance(r, str) else r for i, r in enumerate(records)
            ]
        settings = self._collection.snapshot.settings
        return self._new(read_given(settings, self._reading, records, sources), threshold)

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
        looked_at = np.clip(20 * len(self._labelled.positions), CANDIDATES, _MOST_SCORED)
        drawn = np.random.default_rng(len(free)).permutation(free)[:looked_at]
        features, uncertainty = collection.joined_features(drawn), np.ones(len(drawn))
        if can_classify:
            uncertainty = uncertainties(self._classifier().decide(features).probabilities)
        readable = np.flatnonzero(has_evidence(features))
        kept = readable[np.argsort(-uncertainty[readable], kind="stable")[:CANDIDATES]]
        known = (block.topics for block in collection.features(self._labelled.positions))
        chosen = drawn[kept[choose(features.topics[kept], uncertainty[kept], known, n)]]
        if can_classify:
            return list(self._stored(chosen, 0))
        return [Prediction(d.id, headline(d), (), {}) for d in collection.documents(chosen)]

    def _stored(self, positions: np.ndarray, threshold: float) -> Classification:
        collection, classifier = self._collection, self._classifier()
        decisions = _decisions(classifier, collection.features(positions), threshold)
        ids = [collection.ids[i] for i in positions]
        return Classification(classifier, ids, collection.headlines(positions), decisions)

    def _new(self, documents: Iterator[Document], threshold: float) -> Classification:
        # The first block is read before training, so that a bad file is refused at once.
        blocks = iter(lambda: list(islice(documents, CHUNK)), [])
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

        decisions = _decisions(classifier, features(), threshold)
        return Classification(classifier, ids, titles, decisions)

    def _classifier(self) -> Classifier:
        collection, labelled = self._collection, self._labelled
        require_classes(labelled, self._remedy())

        # Documents that changed at the same moment were labelled together.
        times = collection.whole.read(Rows.change_times, collection.rows[labelled.positions])
        batches = np.unique(times, return_inverse=True)[1]

        def fit() -> Classifier:
            features = collection.joined_features(labelled.positions)
            space, progress = collection.space, collection.progress
            return train(features, labelled, space, len(collection), progress, batches)

        learned = collection.snapshot.learned
        if collection.encoder and learned and model_named(learned.name).uses_labels:
            notices.warning(
                "%s may have learned from these labels, which makes the probabilities and the "
                "estimate too hopeful",
                learned.name,
            )
        key = digest(collection.key, self._labels, batches)
        return cached(collection.snapshot, Classifier, [self._field, collection.variant], key, fit)

    def _remedy(self) -> str:
        if not self._field:
            return "add some with gistdex label; classify --suggest 20 lists good documents for it"
        known = ", ".join(self._collection.snapshot.settings.types) or "none"
        return f"add some with gistdex label --field {self._field}; the fields are: {known}"


def _decisions(classifier: Classifier, blocks: Iterable[Features], threshold: float) -> Decisions:
    none = np.zeros((0, len(classifier.classes)), np.float32)
    parts = [Decisions(none, none > 0), *(classifier.decide(block, threshold) for block in blocks)]
    return Decisions(*map(np.concatenate, zip(*parts, strict=True)))
