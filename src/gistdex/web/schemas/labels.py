"""Labels and predictions."""

from pydantic import Field

from gistdex.web.schemas.base import Answer, Request, Text


class LabelCounts(Answer):
    labels: dict[str, int]


class NewLabels(Request):
    labels: dict[Text, list[Text]] = Field(examples=[{"t-1": ["valves"]}])
    """Each id's labels, in place of those that it has. An empty list takes them off."""


class Labelled(Answer):
    labelled: int
    before: dict[str, list[str]]
    """Post these to undo the change."""


class Prediction(Answer):
    id: str
    title: str
    labels: list[str]
    scores: dict[str, float]


class Suggestions(Answer):
    suggestions: list[Prediction]


class Estimate(Answer):
    measure: str
    value: float
    margin: float
    documents: int


class Quality(Answer):
    estimate: Estimate | None


class Predictions(Answer):
    predictions: list[Prediction]
    total: int
    """How many documents have no label."""
    predicted: dict[str, int]
    """How many of them each label is predicted for."""
