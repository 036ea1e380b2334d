"""What an index remembers of how it was made. Each setting is one JSON value in SQLite."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

from gistdex.text.analyzer import Analyzer
from gistdex.text.fields import SearchedFields
from gistdex.text.stemming import stemmer_version


@dataclass(frozen=True)
class Settings:
    language: str | None = None
    """The language, or several with commas. None until the first documents come."""
    stop_words: dict[str, list[str]] | None = None
    """The stop words by language, stored so that a new release cannot change what a query means."""
    stemmer_version: str | None = None
    """The version of the stemmers that gave the model its words."""
    searched_fields: dict[str, float] | None = None
    """The weights of the searched fields. None stands for the usual ones."""
    language_guessed_from: int | None = None
    """How many documents there were then. None if the user named the language."""

    reading: dict[str, Any] = field(default_factory=dict)
    """The `Reading` of earlier runs, which gives a new source its defaults."""
    types: dict[str, str] = field(default_factory=dict)
    """The type of each field."""
    has_ledger: bool = False
    """False in an index of an earlier format, until its sources have been entered in the ledger."""
    sources: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The prefix and the choice of files of each source, as an earlier format stored them."""
    synonyms: str = ""
    """Rules in Solr's format, one to a line."""

    recipe: dict[str, Any] = field(default_factory=dict)
    """The `Recipe` by which the model was learned."""
    learned_from: int | None = None
    """How many documents the index had then. None if the model came from other sources."""

    tuned_from: dict[str, str] | None = None
    """The source and the lexical score of the last `tune`, to repeat it for a new model."""
    keyword_weights: dict[str, float] | None = None
    """The tuned keyword weight, by lexical score."""
    ranker: dict[str, Any] | None = None
    """The tuned ranker's weights, with the model and the lexical score that they suit."""

    sharding: dict[str, Any] | None = None
    """The number of shards, and the identity of the index."""
    spread_model: int | None = None
    """The generation of the model that all the shards have. Only their root stores it."""
    pending_analysis: dict[str, Any] | None = None
    """The changes to these settings that have not reached every shard. The root stores them."""
    root_model: int | None = None
    """The generation that a shard's model has in the root."""

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Self:
        values = {one.name: stored.get(one.name) for one in fields(cls)}
        return cls(**{name: value for name, value in values.items() if value is not None})

    @property
    def analysis(self) -> tuple[Any, ...]:
        """Settings with equal values of this give equal analyzers."""
        return self.language, self.stop_words, self.searched_fields

    def fields(self) -> SearchedFields:
        weights = self.searched_fields
        return SearchedFields() if weights is None else SearchedFields(weights)

    def analyzer(self) -> Analyzer:
        language = self.language or "english"
        return Analyzer(language, self.stop_words, self.fields())


def analysis_settings(analyzer: Analyzer) -> dict[str, Any]:
    """The changes to `Settings` that make it give this analyzer."""
    return {
        "language": analyzer.language,
        "stop_words": {one.name: sorted(one.stop_words) for one in analyzer.languages},
        "stemmer_version": stemmer_version(),
        "searched_fields": dict(analyzer.fields.weights),
    }
