"""What `classify` and `suggest` return."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, overload

import numpy as np
import orjson

from gistdex.files import replacing, suffix_among
from gistdex.spreadsheet import write_csv

if TYPE_CHECKING:
    from gistdex.models.classifier.trained import Classifier, Decisions

FEWEST_FOR_ESTIMATE = 20
SUFFIXES = (".csv", ".jsonl", ".json")
_Z = 1.96


@dataclass(frozen=True)
class Prediction:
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
    value: float
    margin: float
    """Half the width of a 95% interval."""
    documents: int

    @classmethod
    def of(cls, classifier: "Classifier") -> Self | None:
        """None where there are too few labels to tell."""
        documents = len(classifier.held_out)
        if documents < FEWEST_FOR_ESTIMATE:
            return None
        right, possible = classifier.held_out.sum(axis=0).tolist()
        # Agresti and Coull's interval, which does not vanish when every answer was right.
        padded = documents + _Z**2
        middle = (right / possible * documents + _Z**2 / 2) / padded
        margin = _Z * math.sqrt(middle * (1 - middle) / padded)
        measure = "accuracy" if classifier.exclusive else "micro-F1"
        return cls(measure, right / possible, margin, documents)

    def __str__(self) -> str:
        return (
            f"estimated {self.measure} {self.value:.0%} ± {max(self.margin, 0.01):.0%}, "
            f"by cross-validation on {self.documents:,} labelled documents"
        )


class Classification(Sequence[Prediction]):
    """Each `Prediction` is made when it is read, so a million take little memory."""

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
        self.abstentions = int((~decisions.accepted.any(axis=1)).sum())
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
