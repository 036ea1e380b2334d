"""The names of terms.

A content word's term is its stem. All other terms are a stem, a colon and a qualifier, so that one
range of the sorted lexicon holds a stem's whole *family*:

    univers               any word with this stem
    univers:=university   this spelling of it
    wifi:~                a variant: "Wi-Fi" joined, or a part of "wifiRouter"
    #garden:~             a name with its symbols, which is not stemmed
    bicycl:@tags          a word of the field "tags"
    us:!                  the function word "us"
    us:^US                that word, written with these capitals
"""

QUALIFIER = ":"
SPELLING, VARIANT, FIELD = "=", "~", "@"


def spelling_term(stem: str, word: str) -> str:
    return f"{stem}:={word}"


def variant_term(stem: str) -> str:
    return f"{stem}:~"


def field_term(stem: str, field: str) -> str:
    return f"{stem}:@{field}"


def function_term(word: str) -> str:
    return f"{word}:!"


def capitals_term(word: str, written: str) -> str:
    return f"{word}:^{written}"


def stem_of(term: str) -> str:
    return term.partition(QUALIFIER)[0]


def kind_of(term: str) -> str:
    """The first character of the qualifier, such as `SPELLING`, or "" for a plain stem."""
    return term.partition(QUALIFIER)[2][:1]


def detail_of(term: str) -> str:
    """What follows the kind: a spelling, or a field's path."""
    return term.partition(QUALIFIER)[2][1:]
