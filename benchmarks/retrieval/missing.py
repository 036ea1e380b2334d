"""Whether a word that is called missing is in some document after all, on XQuAD's questions.

python -m benchmarks.retrieval.missing

The texts are searched as strings, so the check owes nothing to the index. In a script with spaces
the string must be a whole word.
"""

import re

from benchmarks.data import corpus_path, full_text, records
from benchmarks.report import table
from benchmarks.retrieval.seven import built, judged

LANGUAGES = "en", "de", "zh", "th"


def counts(language: str) -> list[object]:
    name = f"xquad-{language}"
    texts = "\n".join(map(full_text, records(corpus_path(name)))).casefold()
    with built(name, learn=False) as index:
        questions = judged(name)[0].values()
        called = [word for text in questions for word in index.search(text, mode="keyword").missing]
    words = set(re.findall(r"\w+", texts))

    def is_held(word: str) -> bool:
        is_unspaced = language in ("zh", "th") and not word.isascii()
        return word in texts if is_unspaced else word in words

    wrong = [word for word in called if is_held(word.casefold())]
    return [language, len(questions), len(called), len(wrong), " ".join(sorted({*wrong})[:20])]


if __name__ == "__main__":
    table(["XQuAD", "questions", "called missing", "wrongly", "such as"], map(counts, LANGUAGES))
