"""The engine reads a text piece by piece, and gives what an analysis of the whole text gives."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gistdex import Document, Index
from gistdex.engine.plan import Kind, Lookup
from gistdex.search.snippets import marker_of
from gistdex.store.reader import MemoryReader
from gistdex.text.analyzer import Analyzer
from gistdex.text.terms import SPELLING, kind_of
from tests.search.reference import document_terms

WORDS = (
    "Running the IT v2.3 C++ C# it's can't a_b İI é 東京 ก Wi-Fi sealValve 1,000 a@b.org U.S. 17"
)
SEPARATORS = [*" .,-'’/(#$:>_\n\0\xa0", "\u0301", "::"]
TEXTS = st.lists(st.sampled_from([*WORDS.split(), "x" * 70, *SEPARATORS]), max_size=12).map("".join)


@pytest.fixture(scope="module", params=["english", "turkish"])
def snapshot(request):
    with Index.create() as index:
        index.add([], language=request.param, search=[])
        with index._store.read() as opened:
            yield opened


@given(st.lists(st.tuples(TEXTS, TEXTS), min_size=1, max_size=5))
def test_a_segment_has_the_terms_of_its_texts(snapshot, texts):
    documents = [Document(str(n), text, title) for n, (title, text) in enumerate(texts)]
    reader, analyzer = MemoryReader(snapshot, documents), snapshot.analyzer
    bodies = [list(filter(None, document_terms(one, analyzer).body)) for one in documents]
    df = Counter(term for body in bodies for term in set(body))
    cf = Counter(term for body in bodies for term in body)
    found = reader.terms(Lookup(Kind.PREFIX, sorted({term[0] for term in cf})))
    held = {term: tuple(counts) for term, counts in found.items() if kind_of(term) != SPELLING}
    assert held == {term: (df[term], cf[term]) for term in cf}
    for row, (title, text) in enumerate(texts):
        words = reader.corpus([row]).passages.words()
        assert words == analyzer.terms(title) + analyzer.terms(text)


ENGLISH = (
    "dying die skies sky Hoping hope possibility, ability happy (happiness) un_tied tying ties"
)


@given(st.lists(st.sampled_from(ENGLISH.split()), min_size=20, max_size=40), st.data())
def test_marks_find_every_form_of_a_word(chunks, data):
    analyzer = Analyzer()
    terms = data.draw(st.sets(st.sampled_from(analyzer.terms(ENGLISH)), max_size=3))
    found = marker_of(terms, analyzer).holding(" ".join(chunks))
    assert found == [(i, t) for i, c in enumerate(chunks) for t in analyzer.terms(c) if t in terms]


@pytest.mark.parametrize("before", ["é", "東京", "😀", "\ud800"])
def test_marks_count_characters(before):
    text = f"{before} valves {before}"
    ((start, end),) = marker_of(["valv"], Analyzer()).spans(text)
    assert text[start:end] == "valves"
