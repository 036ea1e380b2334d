import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gistdex.errors import UsageError
from gistdex.text.analyzer import Analyzer
from gistdex.text.languages import NAMES, guess_language, language_named


@pytest.mark.parametrize(
    ("language", "spellings"),
    [
        ("english", ["café", unicodedata.normalize("NFD", "café"), "CAFE", "ｃａｆｅ", "cafés"]),
        ("english", ["running", "runs", "run\u00adning"]),
        ("german", ["Häuser", "Haus", "Haeuser", "HAUSER"]),
        ("german", ["Größe", "GRÖSSE", "groesse"]),
        ("french", ["aimée", "aimer", "aimees", "l'aime"]),
        ("spanish", ["canción", "cancion", "canciones"]),
        ("portuguese", ["informação", "informações", "informacao"]),
        ("turkish", ["İSTANBUL", "Istanbul", "istanbul'da"]),
        ("turkish", ["ILIK", "ılık", "ilik"]),
        ("polish", ["Łódź", "lodz"]),
        ("russian", ["ёлка", "елки", "ЁЛКАМИ"]),
        ("greek", ["ΟΔΟΣ", "οδός"]),
        ("arabic", ["الكِتاب", "كتاب"]),
        ("hindi", ["लड़की", "लड़कियों"]),
        ("japanese", ["ｶﾞｲﾄﾞ", "ガイド"]),
    ],
)
def test_spellings_of_one_word_give_the_same_terms(language, spellings):
    first, *others = map(Analyzer(language).terms, spellings)
    assert first
    assert all(terms == first for terms in others)


@pytest.mark.parametrize(
    ("language", "function_words", "content_words"),
    [
        ("english", "the of", "computer fire system"),
        ("german", "der FÜR", "Recht Zeit Größe Weg"),
        ("french", "le À mais", "été État maïs son or"),
        ("spanish", "el qué", "estado trabajo tiempo"),
        ("russian", "и это", "книга мир жизнь"),
        ("swedish", "och har", "hår far år"),
    ],
)
def test_only_function_words_are_dropped(language, function_words, content_words):
    analyzer = Analyzer(language)
    assert analyzer.terms(function_words) == []
    assert len(analyzer.terms(content_words)) == len(content_words.split())


def test_every_language_can_be_named_and_analysed():
    for code, name in NAMES.items():
        assert language_named(code.upper()) == name
        assert Analyzer(name).terms("xyz42") == ["xyz42"]
    with pytest.raises(UsageError, match="choose from arabic"):
        language_named("klingon")


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("english", "The pump leaks at the flange, and the seal has to be replaced this week."),
        ("english", "pump flange gasket leak pressure valve replaced seal torque wrench"),
        ("german", "Die Pumpe ist am Flansch undicht, und die Dichtung muss ersetzt werden."),
        ("dutch", "De pomp lekt bij de flens, en de afdichting moet deze week worden vervangen."),
        ("turkish", "Pompa flanştan sızdırıyor ve contanın bu hafta değiştirilmesi gerekiyor."),
        ("chinese", "水泵在法兰处漏水，这个星期必须更换密封圈。"),
        ("thai", "ปั๊มน้ำรั่วที่หน้าแปลนและต้องเปลี่ยนซีลภายในสัปดาห์นี้"),
    ],
)
def test_the_language_is_guessed(language, text):
    assert guess_language([text] * 5) == language


def test_any_script_and_identifiers_can_be_found_without_naming_a_language(empty):
    texts = {
        "東京": "東京都の天気", "हिन्दी": "मैं हिन्दी बोलता हूँ", "서울": "서울에서 만나요",
        "อากาศ": "วันนี้อากาศดี", "café": unicodedata.normalize("NFD", "un café"),
        "ERR_CONN_42": "got ERR_CONN_42.", "C++": "written in C++, mostly", "v2.3": "since v2.3.",
    }  # fmt: skip
    decoys = ["京都", "हि न दी", "err conn 42", "vitamin C", "C#", "v2 3", "v2.30"]
    empty.add({"id": text, "text": text} for text in [*decoys, *texts.values()])
    for query, text in texts.items():
        assert empty.search(query, mode="keyword")[0].id == text


@given(st.text("aé\u0301İ_+#.2'’ \n東京กาศ्हि\u200d🙂", max_size=20))
def test_the_quick_and_the_placed_analysis_agree(text):
    analyzer = Analyzer()
    assert analyzer.terms(text) == [token.term for token in analyzer.tokens(text)]
