"""Rewriting a query, with a record of each change so that the user can be told."""

from collections import Counter
from collections.abc import Callable
from operator import attrgetter

from gistdex.query.completion import completions, last_word, prefix_weights
from gistdex.query.forms import Forms
from gistdex.query.lexicon import Lexicon
from gistdex.query.options import Ranking
from gistdex.query.parsed import Query
from gistdex.query.rules import Alteration, Rule, Terms, acronym_rules, widened
from gistdex.query.spelling import respelled
from gistdex.query.weighting import WeightedQuery
from gistdex.store.reader import Reader
from gistdex.text.analyzer import Token
from gistdex.text.terms import stem_of

_WEIGHTS = {"acronym": 0.25, "synonym": 0.8, "replacement": 1.0}
_EXPANSION_WORDS, _EXPANSION_WEIGHT = 5, 0.25
_MEANINGS_OF_A_PREFIX = 3
_IS_MISSPELT = attrgetter("is_misspelt")


class Rewritten:
    def __init__(self, query: Query, forms: Forms) -> None:
        self.query, self.analysed = query, WeightedQuery(query, forms)
        self.terms = self.analysed.terms
        """The stems of the content words in order, less those that a rule replaced."""
        self.weights = self.analysed.weights
        """The weights of the terms that find those words."""
        self.added: dict[str, float] = {}
        """Further terms, with their weights. The collection may lack some."""
        self.also_meant: list[str] = []
        """The added terms that the model reads."""
        self.rules: dict[Terms, Rule] = {}
        """What else stands for some of the query's words."""
        self.alterations: list[Alteration] = []
        self.corrected: str | None = None


def rewrite(
    forms: Forms, visible: Lexicon, ranking: Ranking, text: str, parse: Callable[[str], Query]
) -> Rewritten:
    """`parse` reads a text: the typed one, and again if its spelling is corrected."""
    reader, rewritten = visible.reader, Rewritten(parse(text), forms)
    unfinished = last_word(text, rewritten.query, reader.analyzer) if ranking.complete else ""
    if ranking.alter and rewritten.terms:
        free, terms = _rewritable(rewritten, reader)
        rules = _synonyms(reader, ranking, terms)
        if visible.filter or any(map(_IS_MISSPELT, rewritten.analysed.words)):
            kept = {term for key in rules for term in key}
            corrected, changes, offers = respelled(
                visible, text, rewritten.query, rewritten.analysed, kept
            )
            if changes:
                rewritten = Rewritten(parse(corrected), forms)
                rewritten.alterations, rewritten.corrected = changes, corrected
                free, terms = _rewritable(rewritten, reader)
                rules = _synonyms(reader, ranking, terms)
            if offers:
                query = rewritten.query
                rewritten.query = query._replace(notices=(*query.notices, *offers))
        if rules := acronym_rules(visible, terms, free) | rules:
            _apply(rewritten, rules, free, reader)
        if ranking.expand:
            _expand(rewritten, visible)
    for start in rewritten.query.prefixes:
        weights = prefix_weights(reader, start)
        rewritten.added |= weights
        rewritten.also_meant += [*weights][:_MEANINGS_OF_A_PREFIX]
    if unfinished:
        _complete(rewritten, visible, unfinished, rewritten.corrected or text)
    if rewritten.rules and (condition := rewritten.query.condition):
        condition = widened(condition, rewritten.rules, reader.analyzer)
        rewritten.query = rewritten.query._replace(condition=condition)
    return rewritten


def _rewritable(rewritten: Rewritten, reader: Reader) -> tuple[str, list[str]]:
    """The text that rules may apply to, and its terms."""
    query = rewritten.query
    text = query.rewritable_text
    return text, rewritten.terms if text == query.text else reader.analyzer.terms(text)


def _synonyms(reader: Reader, ranking: Ranking, terms: list[str]) -> dict[Terms, Rule]:
    """The synonym rules that apply. At each place the longest wins, as in Solr."""
    stored = reader.settings.synonyms
    if not (stored or ranking.synonyms):
        return {}
    from gistdex.query.synonyms import read_synonyms, synonym_rules

    source = read_synonyms(ranking.synonyms) if ranking.synonyms else stored
    (rules, longest), found, place = synonym_rules(source, reader.analyzer), {}, 0
    while place < len(terms):
        keys = (tuple(terms[place : place + size]) for size in range(longest, 0, -1))
        if key := next((key for key in keys if key in rules), ()):
            found[key] = rules[key]
        place += len(key) or 1
    return found


def _apply(rewritten: Rewritten, rules: dict[Terms, Rule], text: str, reader: Reader) -> None:
    tokens, learned = reader.analyzer.tokens(text), reader.learned
    places: dict[str, list[int]] = {}
    for place, token in enumerate(tokens):
        places.setdefault(token.term, []).append(place)
    for key, (kind, alternatives) in rules.items():
        # An acronym's other side only repeats what a model that knows this side has understood.
        is_known = learned and learned.query.columns.keys() >= set(key)
        for terms in alternatives:
            # Several words that stand for one share its weight.
            weight = _WEIGHTS[kind] * min(1, len(key) / len(terms)) ** 0.5
            if not (kind == "acronym" and is_known):
                rewritten.also_meant += [term for term in terms if term not in rewritten.added]
            rewritten.added.update(dict.fromkeys(terms, weight))
        original = _as_typed(key, tokens, places.get(key[0], []), text)
        rewritten.alterations.append(Alteration(kind, original, tuple(alternatives.values())))
    rewritten.rules = rules
    if replaced := [term for key in rules if rules[key].kind == "replacement" for term in key]:
        _remove(rewritten, replaced)


def _remove(rewritten: Rewritten, terms: list[str]) -> None:
    rewritten.terms = list((Counter(rewritten.terms) - Counter(terms)).elements())
    gone = set(terms).difference(rewritten.terms)
    gone.update(*(word.forms for word in rewritten.analysed.words if word.term in gone))
    weights = rewritten.weights.items()
    rewritten.weights = {t: w for t, w in weights if t not in gone and stem_of(t) not in gone}


def _as_typed(key: Terms, tokens: list[Token], starts: list[int], text: str) -> str:
    for first in starts:
        run = tokens[first : first + len(key)]
        if tuple(token.term for token in run) == key:
            return text[run[0].start : run[-1].end]
    return " ".join(key)


def _expand(rewritten: Rewritten, visible: Lexicon) -> None:
    from gistdex.query.related_words import nearest_terms

    terms = [*rewritten.terms, *rewritten.added]
    if visible.filter:  # A hidden word's neighbours would tell what it is about.
        shown = visible.frequencies(terms)
        terms = [term for term in terms if term in shown]
    if nearest := [n for n in nearest_terms(visible, terms, _EXPANSION_WORDS) if n.cosine > 0]:
        rewritten.added.update({near.term: _EXPANSION_WEIGHT * near.cosine for near in nearest})
        rewritten.also_meant += [near.term for near in nearest]
        words = tuple(near.word for near in nearest)
        rewritten.alterations.append(Alteration("expansion", rewritten.query.text, words))


def _complete(rewritten: Rewritten, visible: Lexicon, start: str, searched: str) -> None:
    """`searched` is the query's text after any correction, so its last word need not be `start`."""
    analyzer = visible.reader.analyzer
    word = last_word(searched, rewritten.query, analyzer)
    weights, meant = completions(visible, start, word, rewritten.terms)
    rewritten.added = weights | rewritten.added
    rewritten.also_meant += meant
    if weights and (term := analyzer.term(word)):
        rule = Rule("completion", {(other,): other for other in weights})
        rewritten.rules.setdefault((term,), rule)
