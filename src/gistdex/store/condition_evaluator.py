"""The one walk over a condition. An index on disk and a batch in memory supply its leaves."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Generic, TypeVar

from gistdex.deadline import checkpoint
from gistdex.engine.conditions import (
    AllOf,
    AnyOf,
    AttributeText,
    Condition,
    FieldText,
    Near,
    Not,
    OneOf,
    Phrase,
    Prefix,
    Within,
)

Matches = TypeVar("Matches")


class ConditionEvaluator(ABC, Generic[Matches]):
    """`Matches` is whatever stands for a set of documents. A group's parts come one at a time."""

    def evaluate(self, condition: Condition) -> Matches:
        checkpoint()
        match condition:
            case AllOf(parts):
                return self._every(
                    (self.evaluate(part) for part in parts if not isinstance(part, Not)),
                    but=(self.evaluate(part.part) for part in parts if isinstance(part, Not)),
                )
            case AnyOf(parts):
                return self._some(map(self.evaluate, parts))
            case Not(part):
                return self._every([], but=[self.evaluate(part)])
            case OneOf():
                return self._one_of(condition)
            case Within():
                return self._within(condition)
            case Prefix():
                return self._prefix(condition)
            case Phrase():
                return self._phrase(condition)
            case Near():
                return self._near(condition)
            case FieldText():
                return self._field_text(condition)
            case AttributeText():
                return self._attribute_text(condition)

    @abstractmethod
    def _every(self, parts: Iterable[Matches], but: Iterable[Matches]) -> Matches:
        """The documents in all of `parts` and in none of `but`. No parts means all documents."""

    @abstractmethod
    def _some(self, parts: Iterable[Matches]) -> Matches: ...

    @abstractmethod
    def _one_of(self, leaf: OneOf) -> Matches: ...

    @abstractmethod
    def _within(self, leaf: Within) -> Matches: ...

    @abstractmethod
    def _prefix(self, leaf: Prefix) -> Matches: ...

    @abstractmethod
    def _phrase(self, leaf: Phrase) -> Matches: ...

    @abstractmethod
    def _near(self, leaf: Near) -> Matches: ...

    @abstractmethod
    def _field_text(self, leaf: FieldText) -> Matches: ...

    @abstractmethod
    def _attribute_text(self, leaf: AttributeText) -> Matches: ...
