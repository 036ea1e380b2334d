"""The shapes of requests and answers, which make up the OpenAPI description."""

from typing import Annotated, Any

from fastapi import UploadFile
from pydantic import AfterValidator, BaseModel, ConfigDict, Field


def _encodable(text: str) -> str:
    """JSON can spell half of a surrogate pair, which is no character and cannot be stored."""
    text.encode()
    return text


Text = Annotated[str, AfterValidator(_encodable)]
Span = tuple[int, int]


class Request(BaseModel):
    """A misspelled key is refused, not ignored."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)


class Answer(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Failure(Answer):
    message: str


class Health(Answer):
    status: str


# Searching


class Passage(Answer):
    text: str
    start: int
    end: int
    page: int | None = None


class Hit(Answer):
    id: str
    score: float
    keyword: float
    semantic: float | None
    title: str
    labels: list[str]
    fields: dict[str, Any]
    snippet: str
    """Plain text."""
    highlights: list[Span]
    """The start and end of each matching word in the snippet, in code points."""
    passage: Passage
    related: list[str] = []
    """For a hit found by meaning: its words that the model ties to the query."""
    related_highlights: list[Span] = []


class Hits(Answer):
    hits: list[Hit]


class Alteration(Answer):
    kind: str
    original: str
    words: list[str]


class FacetValue(Answer):
    value: str | float | bool
    count: int


class Results(Hits):
    corrected: str | None
    """The query as it was searched, if its spelling was corrected."""
    alterations: list[Alteration]
    facets: dict[str, list[FacetValue]]
    total: int | None
    """How many keyword matches pass the filter. Counted only along with facets."""


class Ids(Answer):
    ids: list[str]


class Click(Request):
    query: Text = Field(min_length=1, max_length=1000)
    id: Text
    position: int = Field(ge=1, le=1_000_000)
    """The hit's rank, from 1."""


class Logged(Answer):
    logged: bool


# Documents


class Document(Answer):
    id: str
    title: str
    text: str
    labels: list[str]
    fields: dict[str, Any]


class Documents(Answer):
    documents: list[Document]


class Changes(Answer):
    added: int
    replaced: int
    unchanged: int
    skipped: int
    problems: list[str]
    notices: list[str]
    """Such as which field was taken for the text."""


class Deleted(Answer):
    deleted: int


class Upload(Request):
    """The names of columns are needed only where they are not the usual ones."""

    files: list[UploadFile] = Field(min_length=1)
    learn: bool = True
    """Learn if there is no model, or if the collection has doubled."""
    id: str | None = None
    title: str | None = None
    text: list[str] | None = None
    label: str | None = None
    language: str | None = None
    encoding: str | None = None


# Labels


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


# Watches


class NewWatch(Request):
    name: Text = Field(min_length=1, max_length=1000, examples=["leaks"])
    query: Text = Field("", examples=["valve leak"])
    like: list[Text] = []
    """The ids of example documents."""
    where: Text | None = None
    threshold: float | None = None


class Watch(Answer):
    name: str
    query: str
    like: list[str]
    where: str | None
    threshold: float
    would_match: int
    added: str


class Watches(Answer):
    watches: list[Watch]


class Removed(Answer):
    removed: str


class Match(Answer):
    watch: str
    id: str
    score: float
    title: str
    added: str


class Matches(Answer):
    matches: list[Match]
    total: int


# The index


class Server(Answer):
    name: str
    read_only: bool
    log_clicks: bool
    largest_request: int


class Info(Answer):
    documents: int
    passages: int
    language: str | None
    model: str | None
    code_bytes: int
    vocabulary: int
    settings: dict[str, Any]
    types: dict[str, str]
    format: int
    bytes: dict[str, int]
    shards: int | None = None
    server: Server
