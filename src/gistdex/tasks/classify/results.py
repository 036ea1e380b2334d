"""What `classify` and `suggest` return."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, overload

import numpy as np
import orjson

from gistdex._util.files import replacing, suffix_among
from gistdex._util.notebook import frame_of
from gistdex._util.spreadsheet import write_csv

if TYPE_CHECKING:
    import pandas as pd

    from gistdex.models.classifier.trained import Classifier, Decisions

FEWEST_FOR_ESTIMATE = 20
SUFFIXES = (".csv", ".jsonl", ".json")
_Z = 1.96


@dataclass(frozen=True)
class Prediction:
    """What the classifier says of one document."""

    id: str
    title: str
    """Or how the text begins."""
    labels: tuple[str, ...]
    """Those accepted, best first. Empty when the classifier abstains."""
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
    def of(cls, classifier: "Classifier") -> Self | None:
        """None where the labels are too few, or too unlike the other documents, to tell."""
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
        self,
        classifier: "Classifier",
        ids: Sequence[str],
        titles: Sequence[str],
        decisions: "Decisions",
    ) -> None:
        self.counts = dict(zip(classifier.classes, classifier.counts.tolist(), strict=True))
        """How many labelled documents each label had."""
        accepted = decisions.accepted.sum(axis=0).tolist()
        self.predicted = dict(zip(classifier.classes, accepted, strict=True))
        """How many of these documents were given each label."""
        self.estimate = Estimate.of(classifier)
        """None where the labels are too few, or too unlike the other documents, to tell."""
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
        """The predictions as a pandas frame, with a row for each document.

        Returns
        -------
        pandas.DataFrame
            Its columns are `id`, `title`, the best accepted `label` and its `probability` (missing
            where the classifier abstains), all accepted `labels`, and ``scores.NAME`` for each
            class.

        Raises
        ------
        UsageError
            If pandas is not installed.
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
    """`label` reads either kind of CSV file. With `to_label` its labels are left to fill in."""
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
