"""The terms that stand in for the start of a word: a prefix*, or one that is still being typed."""

import math
import unicodedata
from collections.abc import Sequence
from heapq import nlargest

from gistdex.engine.plan import smooth_idf
from gistdex.query.lexicon import Lexicon
from gistdex.query.parsed import Query
from gistdex.store.reader import Reader
from gistdex.text.analyzer import Analyzer

TERMS_OF_A_PREFIX = 30
_CANDIDATES, _MOST_COMPLETIONS = 20, 5
_CONTEXT_WEIGHT = 10.0
_FLATTENING = 0.5
_BESIDE_A_WHOLE_WORD = 0.3
_LEAST_MEANT = 0.5


def prefix_weights(reader: Reader, start: str) -> dict[str, float]:
    """Commonest first. Each scores as the commonest does, or else the rarest spelling would win."""
    documents = reader.totals.documents
    df = Lexicon(reader).terms_starting(start, TERMS_OF_A_PREFIX)
    idf = {term: smooth_idf(count, documents) for term, count in df.items()}
    return {term: min(idf.values()) / idf[term] for term in idf}


def last_word(text: str, query: Query, analyzer: Analyzer) -> str:
    """The word being typed, in lower case. It is empty if that is finished, quoted or excluded."""
    if not (query.pieces and text and unicodedata.category(text[-1])[0] in "LMN"):
        return ""
    piece = query.pieces[-1]
    if not piece.may_be_rewritten or piece.start + len(piece.text) < len(text):
        return ""
    words = analyzer.words(piece.text.rsplit(None, 1)[-1])
    return words[-1] if words else ""


def completions(
    visible: Lexicon, start: str, word: str, terms: Sequence[str]
) -> tuple[dict[str, float], list[str]]:
    """The weights of the terms that may finish `start`, and those that the model should read.

    `word` is what the query has in its place, which is `start` or its correction. If documents
    have that word, each completion scores only a fraction of what the word does.
    """
    reader = visible.reader
    own, statistics = reader.analyzer.term(word), reader.totals
    df = {t: n for t, n in visible.terms_starting(start, _CANDIDATES).items() if t not in terms}
    if not df:
        return {}, []
    context = [term for term in terms if term != own]
    from gistdex.query.related_words import cosines_with  # It needs NumPy.

    cosines = cosines_with(reader.learned, list(df), context)
    odds = {
        term: count * math.exp(_CONTEXT_WEIGHT * cosine)
        for (term, count), cosine in zip(df.items(), cosines, strict=True)
    }
    likeliest = nlargest(_MOST_COMPLETIONS, odds, key=odds.__getitem__)
    idf = {term: smooth_idf(df[term], statistics.documents) for term in likeliest}
    best, ceiling = odds[likeliest[0]], idf[likeliest[0]]
    # A function word has no term, and is taken to be in every document.
    whole_df = visible.frequencies([own]).get(own, 0) if own else statistics.documents
    if whole_df:
        chance = sum(df.values()) / (sum(df.values()) + whole_df)
        whole_idf = smooth_idf(whole_df, statistics.documents)
        ceiling = min(ceiling, _BESIDE_A_WHOLE_WORD * chance * whole_idf)
    weights = {
        term: (odds[term] / best) ** _FLATTENING * min(1, ceiling / idf[term]) for term in likeliest
    }
    return weights, [] if whole_df else [t for t in likeliest if odds[t] >= _LEAST_MEANT * best]
