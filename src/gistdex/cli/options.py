"""The arguments, options and groups of options that several commands take."""

from typing import Any

import orjson

from gistdex.cli.parameters import argument, flag, group, option, pairs, repeatable, unless
from gistdex.errors import UsageError
from gistdex.query.options import LEXICAL_SCORES, MODES


def _json_or_text(text: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return text


def _weight(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise UsageError(f"--boost takes a number as its weight, not {text!r}") from None


INDEX = argument("INDEX", "The index's folder.")
INDEX_OR_FOLDER = argument("INDEX", "An index, or a plain folder, which is indexed in the cache.")
HIDDEN = flag("--hidden", "In a plain folder, read hidden files too.")
JSON = flag("--json", "Print JSON Lines.")
K = option("-k N", "How many to print.", 10, min=0)
ENCODING = option("--encoding NAME", "The encoding of the files that are not UTF-8.")
LANGUAGE = option("--language NAME,NAME", "The documents' languages; guessed at first.")
SEARCHED_FIELDS = repeatable(
    "--search FIELD[^WEIGHT]", "A field for keywords to find, beside the title and the text."
)
SCHEDULER = option(
    "--scheduler ADDRESS",
    "A Dask scheduler to share out a sharded index's work, or local to start one.",
)
WHERE = option("--where EXPR", "A filter, such as \"year >= 2015 and by = 'kim'\".")
PARAMS = pairs(
    "--param NAME=VALUE", "The value of the filter's :NAME, as JSON or else text.", _json_or_text
)
SYNTAX = unless("--plain", "Read the query as words, with no operators.")
RERANK_MODEL = option("--rerank-model NAME", "The cross-encoder's name on the hub, or its folder.")
LABEL_SEPARATOR = option("--label-separator S", "What separates the labels in one value.")


class _Reading:
    id: str = option("--id FIELD", "The field that holds the id.")
    title: str = option("--title FIELD", "The field that holds the title.")
    text: list[str] = repeatable("--text FIELD", "A field of the text.")
    label: str = option("--label FIELD", "The field that holds labels.")
    label_separator: str = LABEL_SEPARATOR
    types: dict = pairs("--type FIELD=TYPE", "Read a field as number, date, text or list.")
    encoding: str = ENCODING
    literal: bool = option("--literal/--no-literal", "Take tables as they stand, with their HTML.")
    ocr: bool = option("--ocr/--no-ocr", "Read scans and pictures with Tesseract.")


class _Ranking:
    mode: str = option(f"--mode {'|'.join(MODES)}", "What to rank by; hybrid by default.")
    lexical: str = option(
        f"--lexical {'|'.join(LEXICAL_SCORES)}", "The keyword score; bm25 by default."
    )
    keyword_weight: float = option(
        "--keyword-weight L", "The keyword score's share of a hybrid one, 0 to 1."
    )
    where: str = WHERE
    params: dict = PARAMS
    boost: dict = pairs(
        "--boost FEATURE=W", "Weigh in a field, age, pagerank or clicks; repeatable.", _weight
    )
    all_words: bool = flag("--all-words", "Require every word of the query.")
    alter: bool = unless("--no-alter", "No spelling correction, acronyms or synonyms.")
    synonyms: str = option("--synonyms FILE", "Synonyms in Solr's format, for this call.")
    expand: bool = flag("--expand", "Add words that the model finds related.")
    complete: bool = flag("--complete", "Take the last word as one that may be unfinished.")
    rerank: bool = flag("--rerank", "Reorder the first 20 hits with a cross-encoder.")
    rerank_model: str = RERANK_MODEL


READING, RANKING = group(_Reading, "Reading"), group(_Ranking, "Ranking")
