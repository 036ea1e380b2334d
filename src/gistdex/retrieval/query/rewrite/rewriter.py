"""Rewriting a query, with a record of each change so that the user can be told."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from gistdex.retrieval.options import Ranking
from gistdex.retrieval.query.parsed import Query
from gistdex.retrieval.query.rewrite.acronyms import acronym_rules
from gistdex.retrieval.query.rewrite.rules import Rule, Terms, widened
from gistdex.retrieval.query.rewrite.spelling import corrections
from gistdex.retrieval.reader import IndexReader
from gistdex.retrieval.related_words import nearest_terms
from gistdex.retrieval.results.page import Alteration
from gistdex.text.analyzer import Analyzer, Token

_WEIGHTS = {"acronym": 0.25, "synonym": 0.8, "replacement": 1.0}
_EXPANSION_WORDS, _EXPANSION_WEIGHT = 5, 0.25


@dataclass
class Rewritten:
    query: Query
    terms: list[str]
    added: dict[str, float] = field(default_factory=dict)
    """Further terms, with their weights."""
    alterations: list[Alteration] = field(default_factory=list)
    corrected: str | None = None
    restated: set[str] = field(default_factory=set)
    """Added terms that say again what the model has already understood."""

    @property
    def meant(self) -> list[str]:
        """The terms of the query's vector."""
        return [*self.terms, *(term for term in self.added if term not in self.restated)]


def rewrite(
    reader: IndexReader, ranking: Ranking, text: str, read: Callable[[str], Query]
) -> Rewritten:
    """`read` parses a text: the typed one, and again if its spelling is corrected."""
    analyzer, query = reader.analyzer, read(text)
    altered = Rewritten(query, query.terms)
    if not (ranking.alter and altered.terms):
        return altered
    free = query.unquoted
    rules = _synonyms(reader, ranking, free.terms)
    typed = {word for chunk in free.text.split() for word in _words(analyzer, chunk)}
    if rules:
        typed = {word for word in typed if not any(analyzer.term(word) in key for key in rules)}
    if better := corrections(reader, sorted(typed), altered.terms):
        corrected, changes = _respelled(text, query, better, analyzer)
        if changes:
            query = read(corrected)
            altered = Rewritten(query, query.terms, {}, changes, corrected)
            free = query.unquoted
            rules = _synonyms(reader, ranking, free.terms)
    if rules := acronym_rules(reader, free.terms, free.text) | rules:
        _apply(altered, rules, free.text, reader)
    if ranking.expand:
        _expand(altered, reader)
    return altered


def _words(analyzer: Analyzer, chunk: str) -> list[str]:
    """Those that could be misspelt."""
    if chunk.isascii() and chunk.isalpha():
        return [analyzer.word(chunk)]
    return [] if "_" in chunk else analyzer.words(chunk)


def _respelled(
    text: str, query: Query, better: dict[str, str], analyzer: Analyzer
) -> tuple[str, list[Alteration]]:
    changes, shouted = {}, text.isupper() and len(text.split()) > 1
    for piece in reversed(query.pieces):
        for _, word, start, end in [] if piece.quoted else reversed(analyzer.tokens(piece.text)):
            typed = piece.text[start:end]
            # Capitals in a query that is not all capitals mark a name or an acronym.
            if word in better and (typed[1:] == typed[1:].lower() or shouted):
                text = text[: piece.start + start] + better[word] + text[piece.start + end :]
                changes[word] = Alteration("spelling", typed, (better[word],))
    return text, [*changes.values()][::-1]


def _synonyms(reader: IndexReader, ranking: Ranking, terms: list[str]) -> dict[Terms, Rule]:
    """At each place the longest rule applies, as in Solr."""
    stored = reader.settings.synonyms
    if not (stored or ranking.synonyms):
        return {}
    from gistdex.retrieval.query.rewrite.synonyms import read_synonyms, synonym_rules

    source = read_synonyms(ranking.synonyms) if ranking.synonyms else stored
    (rules, longest), found, place = synonym_rules(source, reader.analyzer), {}, 0
    while place < len(terms):
        keys = (tuple(terms[place : place + size]) for size in range(longest, 0, -1))
        if key := next((key for key in keys if key in rules), ()):
            found[key] = rules[key]
        place += len(key) or 1
    return found


def _apply(altered: Rewritten, rules: dict[Terms, Rule], text: str, reader: IndexReader) -> None:
    tokens, learned = reader.analyzer.tokens(text), reader.learned
    for key, (kind, alternatives) in rules.items():
        if kind == "replacement":
            altered.terms = list((Counter(altered.terms) - Counter(key)).elements())
        for terms in alternatives:
            # Several words that stand for one share its weight.
            weight = _WEIGHTS[kind] * min(1, len(key) / len(terms)) ** 0.5
            altered.added.update(dict.fromkeys(terms, weight))
            if kind == "acronym" and learned and learned.encoder.vocabulary.columns(key).min() >= 0:
                altered.restated.update(terms)
        original = _as_typed(key, tokens, text)
        altered.alterations.append(Alteration(kind, original, tuple(alternatives.values())))
    if condition := altered.query.condition:
        altered.query = altered.query._replace(condition=widened(condition, rules))


def _as_typed(key: Terms, tokens: list[Token], text: str) -> str:
    starts = (i for i, token in enumerate(tokens) if token.term == key[0])
    first = next(
        (i for i in starts if tuple(t.term for t in tokens[i : i + len(key)]) == key), None
    )
    if first is None:
        return " ".join(key)
    return text[tokens[first].start : tokens[first + len(key) - 1].end]


def _expand(altered: Rewritten, reader: IndexReader) -> None:
    nearest = nearest_terms(reader, [*altered.terms, *altered.added], _EXPANSION_WORDS)
    if nearest := [near for near in nearest if near.cosine > 0]:
        altered.added.update({near.term: _EXPANSION_WEIGHT * near.cosine for near in nearest})
        words = tuple(near.word for near in nearest)
        altered.alterations.append(Alteration("expansion", altered.query.text, words))
