"""What a repository's structure says about a file, as terms.

They start like the terms of values, so no query matches them. A ranking only looks for them in its
candidates. For ``src/pumps/valve.py``, which defines ``open_valve``, they are these:

    ROLE + source        NAME + valv        FOLDER + src, FOLDER + pump
    DEFINED + open, DEFINED + valv          EXACT + open_valve        FUNCTION

The last three kinds stand in the passage that holds the definition. So does DECLARED, which is for
a name that a passage introduces in a lesser way: as a prototype, a field or a variable.
"""

import re
from posixpath import split, splitext

from gistdex.document import Document, Section
from gistdex.text.tokens import regularised
from gistdex.text.values import MARK
from gistdex.text.words import Language

ROLE, NAME, FOLDER, DEFINED, EXACT, DECLARED = (MARK + letter for letter in "RNFDEL")
FUNCTION = MARK + "U"

_DECLARATION = r"""(?mx)^[\ \t]*+(?:
      (?:(?:pub\S*|var|let|val|const|readonly|static)\ )*+(\w++)\??:\ \S       # name: Type
    | (?:(?:self|this)\.|@)(\w++)(?::\ [^=\n]++|\ )=\                          # self.name = value
    | (?!return|else|goto|throw|import|use|case|new|delete|await|yield)
      (?:[\w<>,\[\]?]++[\ *&]++){1,6}?(\w++)(?:\[\w*+\])?\ ?(?:;|=\ |\(.*\);)   # Type name;
    | (\w++)\ ++[*\[\]]*+[a-zA-Z][\w.]*+(?:\ ++`.*)?$                            # name Type
)"""


def file_terms(document: Document, language: Language) -> list[str]:
    """The terms of a file's role, name and folder. Only the files of a repository have any."""
    if "role" not in document.derived:
        return []
    folder, name = split(document.id)
    return [
        ROLE + document.derived["role"],
        *word_terms(NAME, splitext(name)[0], language),
        *word_terms(FOLDER, folder, language),
    ]


def passage_terms(text: str, definition: Section | None, language: Language) -> list[str]:
    """The terms of a passage of code, with which a definition may start."""
    terms = sorted({DECLARED + one[one.lastindex or 0] for one in re.finditer(_DECLARATION, text)})
    if definition:
        name = definition.heading[-1]
        terms += EXACT + name, *word_terms(DEFINED, name, language)
        terms += [FUNCTION] if str(definition.anchor).endswith("()") else []
    return terms


def word_terms(kind: str, text: str, language: Language) -> list[str]:
    """A term of this kind for each content word, and for each part of an identifier."""
    words, variants = language.field_stems(regularised(text))
    stems = dict.fromkeys(words + variants)
    return [kind + stem for stem in stems if stem not in language.function_words]
