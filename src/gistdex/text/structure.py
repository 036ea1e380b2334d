"""What a repository's structure says about a file, as terms.

They start like the terms of values, so no query matches them. A ranking only looks for them in its
candidates. For ``src/pumps/valve.py``, which defines ``open_valve``, they are these:

    ROLE + source        NAME + valv        FOLDER + src, FOLDER + pump
    DEFINED + open, DEFINED + valv          EXACT + open_valve

The last two kinds stand in the passage that holds the definition.
"""

from posixpath import split, splitext

from gistdex.document import Document
from gistdex.text.tokens import regularised
from gistdex.text.values import MARK
from gistdex.text.words import Language

ROLE, NAME, FOLDER, DEFINED, EXACT = (MARK + letter for letter in "RNFDE")


def file_terms(document: Document, language: Language) -> list[str]:
    """A document that is no file of a repository has none."""
    if "role" not in document.derived:
        return []
    folder, name = split(document.id)
    return [
        ROLE + document.derived["role"],
        *word_terms(NAME, splitext(name)[0], language),
        *word_terms(FOLDER, folder, language),
    ]


def name_terms(name: str, language: Language) -> list[str]:
    """The terms of a name that a file defines."""
    return [EXACT + name, *word_terms(DEFINED, name, language)]


def word_terms(kind: str, text: str, language: Language) -> list[str]:
    """One for each content word, and for each part of an identifier."""
    words, variants = language.field_stems(regularised(text))
    stems = dict.fromkeys(words + variants)
    return [kind + stem for stem in stems if stem not in language.function_words]
