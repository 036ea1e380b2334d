"""Whether a tagger and a parser can say which words of a long query matter.

It needs spaCy and its model en_core_web_sm. Each scheme scales the weights of the query's terms,
in the keyword score alone; queries of fewer than `LONG` terms stay as they are.
"""

from collections.abc import Callable, Mapping
from statistics import fmean

import spacy
from spacy.tokens import Doc, Token

from benchmarks.data import SEVEN
from benchmarks.report import figure, table
from benchmarks.retrieval.seven import built, judged, measures
from gistdex.query.options import Ranking
from gistdex.search.paging import PagedRanking
from gistdex.search.searcher import Searcher, ranked_page
from gistdex.store.reader import Reader

LONG = 5
MODES = "keyword", "hybrid"
NOUNS = "NOUN", "PROPN"

Scheme = Callable[[Token], float]


def by_tag(adjective: float, other: float) -> Scheme:
    return lambda word: 1 if word.pos_ in NOUNS else adjective if word.pos_ == "ADJ" else other


def outside_noun_phrases(word: Token) -> float:
    return 1 if any(c.start <= word.i < c.end for c in word.doc.noun_chunks) else 0.7


SCHEMES: dict[str, Scheme] = {
    "none": lambda word: 1,
    "nouns and adjectives 1, others .7": by_tag(1, 0.7),
    "nouns 1, adjectives .8, others .5": by_tag(0.8, 0.5),
    "nouns and adjectives 1, others .2": by_tag(1, 0.2),
    "outside a noun phrase .7": outside_noun_phrases,
    "a noun's modifiers 1.3": lambda word: 1.3 if word.dep_ in ("compound", "amod") else 1,
    "the main verb and its subject .6": lambda word: 0.6 if word.dep_ in ("ROOT", "nsubj") else 1,
}


def ranked(reader: Reader, mode: str, query: str, parsed: Doc, scheme: Scheme) -> dict[str, float]:
    searcher = Searcher(reader, Ranking(mode))
    paged = searcher.query(query, deep=True)
    if len(paged.plan.terms) >= LONG:
        scale = {term: scheme(word) for word in parsed for term in reader.analyzer.terms(word.text)}
        weights = {term: weight * scale.get(term, 1) for term, weight in paged.plan.weights.items()}
        paged = PagedRanking(reader, paged.plan._replace(weights=weights), searcher.keyword_weight)
    return {hit.id: hit.score for hit in ranked_page(paged, 10)}


def scores(name: str, parse: Callable[[str], Doc]) -> Mapping[tuple[str, str], float]:
    queries, qrels = judged(name)
    # A tagger takes words in capitals for names.
    parsed = {id: parse(text.lower() if text.isupper() else text) for id, text in queries.items()}
    with built(name) as index, index._reader() as reader:
        return {
            (label, mode): measures(
                {id: ranked(reader, mode, queries[id], parsed[id], scheme) for id in queries}, qrels
            )["nDCG@10"]
            for label, scheme in SCHEMES.items()
            for mode in MODES
        }


def main() -> None:
    parse = spacy.load("en_core_web_sm", exclude=["ner", "lemmatizer"])
    found = [scores(name, parse) for name in SEVEN]
    means = {key: fmean(one[key] for one in found) for key in found[0]}

    def cell(label: str, mode: str) -> str:
        return f"{figure(means[label, mode])} ({means[label, mode] - means['none', mode]:+.4f})"

    table(["Weights", *MODES], ([label, *(cell(label, m) for m in MODES)] for label in SCHEMES))


if __name__ == "__main__":
    main()
