"""Rules by which some terms of a query bring in others."""

from collections.abc import Mapping
from typing import NamedTuple

from gistdex.store.conditions import AllOf, AnyOf, Condition, Phrase

Terms = tuple[str, ...]


class Rule(NamedTuple):
    kind: str
    """As in `Alteration`. A replacement takes the terms that set it off out of the query."""
    alternatives: Mapping[Terms, str]
    """Each with its words."""


def widened(condition: Condition, rules: Mapping[Terms, Rule]) -> Condition:
    """An alternative meets a demand for the words that it stands for. Exclusions stay narrow."""
    match condition:
        case AllOf(parts) | AnyOf(parts):
            return type(condition)(tuple(widened(part, rules) for part in parts))
        case Phrase(terms, in_title):
            met = [rule for key, rule in rules.items() if set(terms) <= set(key)]
            others = [Phrase(other, in_title) for rule in met for other in rule.alternatives]
            if not others:
                return condition
            replaced = any(rule.kind == "replacement" for rule in met)
            return AnyOf(tuple(others if replaced else [condition, *others]))
    return condition
