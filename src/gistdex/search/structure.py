"""Ranking the files of a repository by their structure, and folding their copies.

    score = (fused + sum of boost x feature) x role

The features are the share of the query that is in the file's name, in its folders and in the names
that it defines; whether it defines an identifier of the query exactly; how well its best place
answers; and its size. A boost of the same name replaces a feature's usual weight.
"""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import Any

from gistdex.engine import Candidates
from gistdex.engine.conditions import OneOf, all_of
from gistdex.engine.plan import Kind, Lookup, Plan, Ranked, smooth_idf
from gistdex.store.reader import Reader
from gistdex.text.structure import (
    DECLARED,
    DEFINED,
    EXACT,
    FOLDER,
    FUNCTION,
    NAME,
    ROLE,
    word_terms,
)

BOOSTS = {
    "name": 0.45,
    "folder": 0.1,
    "defined": 0.1,
    "exact": 0.5,
    "place": 0.15,
    "size": 0.3,
    "role": 1.0,
}
"""The usual weights. At 0 a file's role does not count, and at 1 it counts as `_ROLES` says."""

_ROLES = {
    "source": (1.0, ""),
    "docs": (0.85, "doc|docs|documentation|document|readme|guide|tutorial|manual"),
    "test": (0.6, "tests?|testing|specs?|fixtures?|benchmarks?"),
    "example": (0.85, "examples?|samples?|demos?"),
    "changelog": (0.4, "change ?log|release notes"),
    "generated": (0.3, "generated|bundled?|dist|vendored|minified|lock ?file"),
}
"""What a file's score is multiplied by, and the words by which a query asks for that role."""
_ASKED_FOR = 1.4
_KINDS = {"name": NAME, "folder": FOLDER, "defined": DEFINED, "exact": EXACT}
_NAME_OF_A_PLACE, _EXACT_PLACE, _FUNCTION_PLACE = 0.6, 0.3, 0.65
"""What makes a passage a better place: the query's words in the name that it defines, that name as
an identifier of the query, and being a function.
"""
_PLAIN_WORD = 0.15
"""What a word counts for as an identifier, if nothing in its spelling or around it marks one."""
_DECLARATION = 0.25
"""What a declaration counts for, where a definition counts 1."""
_ALONE = 8
"""An identifier that is the whole query counts so many times as much."""
_MOST_WORDS, _MOST_DEFINERS = 64, 20
_IN_A_QUESTION = 6
"""A question asks for the one function that answers it, so its best place counts for more."""
_QUESTION = re.compile(r"^\s*(how|where|what|which|when|why)\b|\?\s*$", re.IGNORECASE)
_WORD = re.compile(r"([`.:#]?)([\w$]+)([`(]?)")


class Structure:
    """What structure says about one query. Making it adds the terms to look for to the plan."""

    def __init__(self, reader: Reader, plan: Plan, text: str, boost: Mapping[str, float]) -> None:
        self._reader, self._boosts = reader, {n: boost.get(n, w) for n, w in BOOSTS.items()}
        self._sizes: tuple[Candidates | None, list[int], list[int]] = None, [], []
        if _QUESTION.search(text):
            self._boosts["place"] *= _IN_A_QUESTION
        stems = word_terms("", text, reader.analyzer.language_of(text))
        self._weights = _weights(reader, text, stems[:_MOST_WORDS])
        self._discounts = {ROLE + role: 1 - _factor(role, text) for role in _ROLES}
        plan.noted = (
            dict.fromkeys(chain(self._discounts, *self._weights.values()), 0.0)
            | dict.fromkeys(self._weights[DEFINED], _NAME_OF_A_PLACE / max(len(stems), 1))
            | {term: _EXACT_PLACE * weight for term, weight in self._weights[EXACT].items()}
            | {FUNCTION: _FUNCTION_PLACE}
        )
        # Among the many files that use a name, the one that defines it may be no candidate.
        if names := frozenset(t for t, w in self._weights[EXACT].items() if w > _PLAIN_WORD):
            definers = reader.select(all_of([plan.condition, OneOf(names)]), None, _MOST_DEFINERS)
            plan.also = [*plan.also, *(one.row for one in definers)]

    def around(self, fused: Callable[[Candidates], Any], head: Candidates) -> Callable[..., Any]:
        """The scores, for any candidates of the query."""

        def scores(candidates: Candidates) -> Any:
            result = fused(candidates)
            for name, column in self.features(candidates, head).items():
                weight = self._boosts[name]
                for i, value in enumerate(column):
                    result[i] += weight * value
            for i, discount in enumerate(candidates.holding(self._discounts)):
                result[i] -= abs(result[i]) * discount * self._boosts["role"]
            return result

        return scores

    def features(self, candidates: Candidates, head: Candidates) -> dict[str, Sequence[float]]:
        """A document that is in no repository loses nothing by its size or its places."""
        found: dict[str, Sequence[float]] = {
            name: candidates.holding(self._weights[kind]) for name, kind in _KINDS.items()
        }
        longest, best = math.log1p(max(head.lengths, default=0)) or 1, max(head.merits, default=0)
        are_files = candidates.holding(dict.fromkeys(self._discounts, 1.0))
        rows = list(zip(are_files, candidates.lengths, candidates.merits, strict=True))
        return found | {
            "size": [math.log1p(length) / longest if is_file else 1 for is_file, length, _ in rows],
            "place": [merit if is_file else best for is_file, _, merit in rows],
        }

    def copies(self, candidates: Candidates, own: int, later: Sequence[int]) -> list[Ranked]:
        """The later candidates that repeat one's file, or are generated and repeat its passage.

        Only those that agree with it in length are read.
        """
        if self._sizes[0] is not candidates:
            self._sizes = candidates, candidates.characters, candidates.passage_lengths
        (_, lengths, passage_lengths), hit, others = self._sizes, candidates.ranked(own, 0), []
        for i in later if lengths[own] and _role(hit) else ():
            if lengths[i] == lengths[own] or passage_lengths[i] == passage_lengths[own]:
                role = _role(other := candidates.ranked(i, 0))
                if role == "generated" or (role and lengths[i] == lengths[own]):
                    others.append(other)
        if not others:
            return []
        stored = self._reader.fetch([one.row for one in (hit, *others)])
        text, *texts = (one.document.text for one in stored)
        return [
            other
            for other, theirs in zip(others, texts, strict=True)
            if theirs == text
            or (_role(other) == "generated" and _words(other, theirs) == _words(hit, text))
        ]


def has_structure(reader: Reader) -> bool:
    if ROLE not in (known := reader.memo("structure")):
        known[ROLE] = bool(reader.terms(Lookup(Kind.PREFIX, [ROLE], limit=1)))
    return known[ROLE]


def _role(hit: Ranked) -> str:
    return next((term.removeprefix(ROLE) for term in hit.terms if term.startswith(ROLE)), "")


def _words(hit: Ranked, text: str) -> list[str]:
    return text[slice(*hit.places[0])].split()


def _factor(role: str, text: str) -> float:
    usual, words = _ROLES[role]
    return _ASKED_FOR if words and re.search(rf"\b({words})\b", text, re.IGNORECASE) else usual


def _weights(reader: Reader, text: str, stems: list[str]) -> dict[str, dict[str, float]]:
    """The query's terms that some file has, by kind, each with its share of the feature."""
    documents = reader.totals.documents
    words = {kind: [kind + stem for stem in stems] for kind in (NAME, FOLDER, DEFINED)}
    names = _identifiers(text)
    asked = [*chain(*words.values()), *(k + name for k in (EXACT, DECLARED) for name in names)]
    counts = reader.terms(Lookup(Kind.EXACT, asked))
    rarity = {
        t: smooth_idf(df, documents) / smooth_idf(1, documents) for t, (df, _) in counts.items()
    }
    weights = {
        kind: _shared({t: rarity[t] for t in terms if t in rarity}) for kind, terms in words.items()
    }
    exact = {
        kind + name: share * weight * rarity[kind + name]
        for name, weight in names.items()
        for kind, share in ((EXACT, 1), (DECLARED, _DECLARATION))
        if kind + name in rarity
    }
    is_alone = len(text.split()) == 1
    return weights | {
        EXACT: {t: _ALONE * w for t, w in exact.items()} if is_alone else _shared(exact)
    }


def _shared(weights: dict[str, float]) -> dict[str, float]:
    """Scaled down to a sum of at most 1."""
    total = max(sum(weights.values()), 1)
    return {term: weight / total for term, weight in weights.items()}


def _identifiers(text: str) -> dict[str, float]:
    """The query's words, by how surely each is meant as an identifier."""
    found: dict[str, float] = {}
    words = _WORD.findall(text)[:_MOST_WORDS]
    for place, (before, word, after) in enumerate(words):
        spelt = word if place else word[0].lower() + word[1:]  # A sentence starts with a capital.
        is_marked = len(words) == 1 or before or after or not (spelt.isalpha() and spelt.islower())
        found[word] = max(found.get(word, 0), 1.0 if is_marked else _PLAIN_WORD)
    return found
