"""Spelling, acronyms, synonyms and expansion: each is told, and each can be turned off."""

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from spellchecker import SpellChecker

from gistdex import Index
from gistdex.errors import InputError, UsageError
from gistdex.text.definitions import definitions
from tests import planted

TEXTS = {
    "cells": "Spare batteries for the torch, and one battery for the café",
    "defined": "A support vector machine (SVM) separates classes",
    "short": "Training an SVM is quick",
    "long": "Kernels for support vector machines",
    "sofa": "A green sofa",
    "couch": "A green couch",
    "tv": "Colour television",
    "city": "New York in spring",
}


@pytest.fixture
def small(empty):
    empty.add([{"id": id, "text": text} for id, text in TEXTS.items()], language="english")
    return empty


def search(index, query, **options):
    hits = index.search(query, mode="keyword", **options)
    return {hit.id for hit in hits}, [str(alteration) for alteration in hits.alterations]


@pytest.mark.parametrize(
    ("typed", "corrected"),
    [
        ("batterys", "batteries"),
        ("spare btateries!", "spare batteries!"),
        ("Telvision set", "television set"),
        ("televizoin", "television"),
        ("+torhc -kernles", "+torch -kernles"),
        ('"torhc" torhc', '"torhc" torch'),
        ("cafés", None),
        ("torches", None),
        ("sof", None),
        ("a TORHC unit", None),
        ("torch2", None),
        ("zzqx", None),
    ],
)
def test_spelling_suggests_words_never_stems(small, typed, corrected):
    assert small.search(typed, mode="keyword", syntax=True).corrected == corrected


def test_a_correction_is_searched_and_told_unless_turned_off(small):
    assert search(small, "torhc") == ({"cells"}, ["searched for torch in place of torhc"])
    assert search(small, "torhc", alter=False) == (set(), [])


def test_corrections_follow_the_live_documents(small):
    assert search(small, "torhc")[1] == ["searched for torch in place of torhc"]
    small.add([{"id": "cells", "text": "A torc"}])
    assert search(small, "torhc")[1] == ["searched for torc in place of torhc"]


@pytest.mark.parametrize(
    ("language", "held", "word", "slip"),
    [
        ("english", "hypertension", "hypotension", "hypertesnion"),
        ("english", "patient", "patent", "pateint"),
        ("english", "decode", "decide", "deocde"),
        ("german", "rechnung", "richtung", "rechnnug"),
        ("german", "strafe", "straße", "srtafe"),
        ("french", "poisson", "boisson", "poissno"),
        ("spanish", "abogado", "ahogado", "abgoado"),
        ("german,english", "hypertension", "hypotension", "hypertesnion"),
    ],
)
def test_a_word_of_the_language_is_missing_and_a_slip_is_corrected(
    empty, language, held, word, slip
):
    empty.add([{"id": "a", "text": held}], language=language)
    results = empty.search(word, mode="keyword")
    assert (results, results.missing, results.corrected) == ([], [word], None)
    assert empty.search(slip, mode="keyword").corrected == held


def test_a_near_word_is_offered_unless_a_filter_hides_it(small):
    assert small.search("porch", mode="keyword").remarks() == [
        "for porch, did you mean torch?",
        "no document has porch",
    ]
    assert not small.search("porch", mode="keyword", where="id = 'tv'").notices


@pytest.fixture(scope="module")
def index(planted_path):
    with Index.open(planted_path, read_only=True) as opened:
        yield opened


ENGLISH = SpellChecker()
LONG_WORDS = [word for word in " ".join(planted.TOPICS.values()).split() if len(word) >= 8]


@given(st.sampled_from(LONG_WORDS), st.integers(0, 4), st.sampled_from("aqz"), st.integers(0, 3))
def test_any_one_slip_in_a_long_word_is_put_right(index, word, at, letter, kind):
    head, tail = word[:at], word[at:]
    typed = head + [tail[1:], letter + tail, letter + tail[1:], tail[1] + tail[0] + tail[2:]][kind]
    assume(typed != word and typed not in ENGLISH)
    assert index.search(typed).corrected == word


def test_the_rest_of_the_query_chooses_between_corrections(index):
    assert index.search("rudder keel ballat").corrected == "rudder keel ballast"
    assert index.search("violin cello ballat").corrected == "violin cello ballad"


def test_a_short_word_is_not_taken_for_one_that_does_not_suit_the_query(index):
    assert index.search("violin cello yeest").corrected is None
    assert index.search("flour oven yeest").corrected == "flour oven yeast"
    assert index.search("yeest").corrected == "yeast"


def test_a_short_word_stays_when_the_whole_subject_is_foreign(index):
    assert index.search("pummp").corrected == "pump"
    assert index.search("istio pummp").corrected is None
    assert index.search("istio pummp gasket").corrected == "istio pump gasket"


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("we use latent semantic analysis (LSA) here", [("LSA", "latent semantic analysis")]),
        ("LSA (latent semantic analysis) is old", [("LSA", "latent semantic analysis")]),
        ("Hidden Markov Models (HMMs; see below)", [("HMM", "hidden markov models")]),
        ("the rate was high (USA) and fell (see below)", []),
        ("Large. Scale analysis (LSA)", []),
        ("(AB)", []),
    ],
)
def test_definitions(text, found):
    assert list(definitions(text)) == found


def test_an_acronym_finds_its_meaning_and_back(small):
    everything = {"defined", "short", "long"}
    told = ["also searched for support vector machine (acronym: SVM)"]
    assert search(small, "SVM") == (everything, told)
    assert search(small, "+svm", syntax=True)[0] == everything
    assert search(small, "support vector machines")[0] == everything
    assert search(small, '"SVM"', syntax=True) == ({"defined", "short"}, [])
    assert search(small, "SVM", alter=False) == ({"defined", "short"}, [])


def test_an_acronym_lasts_as_long_as_its_definition(small):
    small.label({"defined": "maths"})
    small.compact()
    assert "long" in search(small, "SVM")[0]
    small.delete("defined")
    assert search(small, "SVM") == ({"short"}, [])


def test_a_common_word_is_an_acronym_only_in_capitals(empty):
    texts = ["computed axial tomography (CAT)", *["the cat sleeps"] * 20]
    empty.add([{"id": i, "text": text} for i, text in enumerate(texts)], language="english")
    assert not search(empty, "cat")[1]
    assert not search(empty, "Wild-Cat")[1]
    assert search(empty, "CAT")[1]
    empty.add({"id": f"more{i}", "text": "the CAT"} for i in range(200))
    assert not search(empty, "CAT")[1]


RULES = "# furniture\ncouch, sofa\n\ntelly, goggle box => television\nNYC, new york\n"


@pytest.fixture
def rules(tmp_path):
    (path := tmp_path / "synonyms.txt").write_text(RULES)
    return path


def test_synonyms(small, rules):
    small.synonyms(rules)
    assert search(small, "couches") == (
        {"couch", "sofa"},
        ["also searched for sofa (synonym: couches)"],
    )
    assert small.search("sofa", mode="keyword")[0].id == "sofa"
    assert search(small, "telly") == ({"tv"}, ["searched for television in place of telly"])
    assert search(small, "colour goggle box", all_words=True)[0] == {"tv"}
    assert search(small, "nyc spring", all_words=True)[0] == {"city"}
    assert search(small, "green -couch", syntax=True)[0] == {"sofa"}
    assert search(small, "couch", alter=False) == ({"couch"}, [])


def test_stored_synonyms_last_until_they_are_reset(small, rules, tmp_path):
    assert search(small, "couch", synonyms=rules)[0] == {"couch", "sofa"}
    assert small.synonyms() == []
    small.synonyms(rules)
    rules.unlink()
    small.compact()
    with Index.open(tmp_path / "empty.gdx") as reopened:
        assert reopened.synonyms()[0] == "couch, sofa"
        assert search(reopened, "couch")[0] == {"couch", "sofa"}
    assert small.synonyms(reset=True) == []
    assert search(small, "couch")[0] == {"couch"}


@pytest.mark.parametrize("ending", ["\r\n", "\r", " \t\n"])
def test_a_synonyms_file_reads_the_same_however_it_was_saved(small, rules, ending):
    clean = small.synonyms(rules)
    rules.write_bytes(RULES.replace("\n", ending).rstrip().encode("utf-8-sig"))
    assert small.synonyms(rules) == clean
    rules.write_bytes(RULES.encode("utf-16"))
    assert small.synonyms(rules, encoding="utf-16") == clean


@pytest.mark.parametrize("line", ["a => b => c", "=> b", "a =>", ", ,"])
def test_a_bad_synonyms_file_names_its_line_and_changes_nothing(small, rules, line):
    kept = small.synonyms(rules)
    rules.write_text(f"a\\, b, c\n{line}\n")
    with pytest.raises(InputError, match=r"synonyms\.txt, line 2"):
        small.synonyms(rules)
    with pytest.raises(UsageError, match="not both"):
        small.synonyms(rules, reset=True)
    assert small.synonyms() == kept


def test_expansion_adds_words_of_the_same_topic(index):
    plain = index.search("violin", 240, mode="keyword")
    expanded = index.search("violin", 240, mode="keyword", expand=True)
    (alteration,) = expanded.alterations
    assert set(alteration.words) < set(planted.TOPICS["music"].split()) - {"violin"}
    assert len(expanded) > len(plain)
    assert index.search("violin", 240, mode="keyword", expand=True, alter=False) == plain
