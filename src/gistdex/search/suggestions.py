"""Words and phrases of the collection that finish what someone is typing."""

import re
from collections.abc import Iterator

from gistdex.engine.conditions import Phrase, all_of
from gistdex.query.lexicon import VisibleWords
from gistdex.query.parsed import check_query
from gistdex.retrieval.match_reader import Matching
from gistdex.text.folding import fold_accents

_DOCUMENTS_READ, _LONGEST_WORD, _FEWEST_TERMS = 60, 100, 10
_IN_CONTEXT = 1_000
"""How much more a use counts when it follows the word that was typed before."""
_WORD_CHARACTERS = re.compile(r"[^\s\"“„(+:-]*")


def suggestions(visible: VisibleWords, text: str, k: int) -> list[str]:
    """Each is the text with its last word finished, and perhaps with more words. Likeliest first.

    After a space the last word is whole, and only longer phrases are offered.
    """
    check_query(text)
    text = text.encode(errors="replace").decode()
    reader, typed = visible.reader, text.rstrip()
    last = _WORD_CHARACTERS.findall(typed[: -_LONGEST_WORD - 1 : -1])[0][::-1]
    if not (k > 0 and last):
        return []
    start, before, is_whole = reader.analyzer.word(last), typed[: -len(last)], typed != text
    if is_whole:
        df = visible.frequencies(reader.analyzer.terms(start)[-1:])
    else:
        df = visible.terms_starting(start, max(k, _FEWEST_TERMS))
    if not df:
        return []
    found = {
        " ".join(words): None
        for words in _phrases(visible, df, before)
        if (words[0] == start and len(words) > 1)
        or (not is_whole and fold_accents(words[0]).startswith(fold_accents(start)))
    }
    return [before + phrase for phrase in list(found)[:k]]


def _phrases(visible: VisibleWords, df: dict[str, int], before: str) -> Iterator[tuple[str, ...]]:
    """The ways in which documents use the terms, commonest first.

    The documents that also have the query's earlier words are read first.
    """
    reader, chunks = visible.reader, before.split()[-3:]
    after = reader.analyzer.word(chunks[-1]) if chunks else ""
    earlier = all_of(Phrase((term,)) for term in reader.analyzer.terms(" ".join(chunks))[-2:])
    for context in [earlier, None] if earlier else [None]:
        matching = Matching(list(df), visible.filter).narrowed(context)
        counts: dict[tuple[str, ...], float] = {}
        for usage, count in reader.usages(matching, _DOCUMENTS_READ, after).items():
            # Any words stand side by side once, so that makes no phrase.
            if len(usage.words) == 1 or count.seen > 1:
                weight = count.estimate * (_IN_CONTEXT if usage.in_context else 1)
                counts[usage.words] = counts.get(usage.words, 0) + weight
        yield from sorted(counts, key=lambda words: (-counts[words], words))
    # A sample can miss the rarer terms.
    yield from ((spelling.word,) for spelling in visible.spelled(df).values())
