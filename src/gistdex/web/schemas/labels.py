"""Labels and predictions."""

from pydantic import ConfigDict, Field

from gistdex.web.schemas.base import Answer, Request, Text


class LabelKeys(Answer):
    keys: dict[str, int]
    """Each label's number, from 1, which never changes. Unused labels are included."""


class LabelCounts(LabelKeys):
    labels: dict[str, int]


class LabelNames(Request):
    names: list[Text] = Field(max_length=1000, examples=[["valves"]])


class LabelledDocument(Answer):
    id: str
    title: str
    labels: list[str]
    from_source: bool
    """Whether the labels came with the document."""


class LabelledDocuments(Answer):
    documents: list[LabelledDocument]


class NewLabels(Request):
    labels: dict[Text, list[Text]] = Field(examples=[{"t-1": ["valves"]}])
    """Each id's labels, in place of those that it has. An empty list takes them off."""


class Labelled(Answer):
    labelled: int
    before: dict[str, list[str]]
    """Post these to undo the change."""


class Relabelling(NewLabels):
    overwrite: bool = True
    """Whether to change documents that have labels already."""
    dry_run: bool = False
    """Only tell what would change."""


class Renaming(Request):
    old: Text
    new: Text | None
    """If it is a label already, the two are merged. Null removes the label."""


class Undo(Request):
    """The answer to a change, of which other keys are ignored."""

    model_config = ConfigDict(extra="ignore")

    before: dict[Text, list[Text]]
    after: dict[Text, list[Text]]
    keys_before: dict[Text, int] = Field({})
    keys_after: dict[Text, int] = Field({})


class LabelChanges(Answer):
    before: dict[str, list[str]]
    """By id, the earlier labels of each document whose labels changed."""
    after: dict[str, list[str]]
    overwritten: list[str]
    """The ids of the documents that lost a label."""
    missing: list[str]
    """The ids that the index does not have."""
    skipped: list[str]
    """The ids that were left alone, so as not to overwrite their labels."""
    keys_before: dict[str, int]
    """The number that a renamed or removed label had."""
    keys_after: dict[str, int]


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
