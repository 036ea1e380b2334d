"""The options that filter the documents and shape a ranking."""

from pathlib import Path
from typing import Annotated, Any, cast

import orjson
from typer import Option

from gistdex.cli.options import pairs
from gistdex.errors import UsageError
from gistdex.query.options import LEXICAL_SCORES, MODES, RankingOptions


def _option(name: str, about: str, metavar: str | None = None) -> Any:
    return Option(name, metavar=metavar, help=about, rich_help_panel="Ranking")


Where = Annotated[
    str | None, _option("--where", "A filter, such as \"year >= 2015 and by = 'kim'\".", "EXPR")
]
Param = Annotated[
    list[str] | None,
    _option("--param", "The value of the filter's :NAME, as JSON or else text.", "NAME=VALUE"),
]
RerankModel = Annotated[
    str | None,
    _option("--rerank-model", "The cross-encoder's name on the hub, or its folder.", "NAME"),
]


def parameters(param: list[str] | None) -> dict[str, Any] | None:
    """The values of ``--param``."""
    return {name: _value(text) for name, text in pairs("--param", param).items()} or None


def ranking_options(
    mode: Annotated[
        str | None, _option("--mode", "What to rank by; hybrid by default.", "|".join(MODES))
    ] = None,
    lexical: Annotated[
        str | None,
        _option("--lexical", "The keyword score; bm25 by default.", "|".join(LEXICAL_SCORES)),
    ] = None,
    keyword_weight: Annotated[
        float | None,
        _option("--keyword-weight", "The keyword score's share of a hybrid one, 0 to 1.", "L"),
    ] = None,
    where: Where = None,
    param: Param = None,
    boost: Annotated[
        list[str] | None,
        _option("--boost", "Weigh in a field, age, pagerank or clicks; repeatable.", "FEATURE=W"),
    ] = None,
    all_words: Annotated[bool, _option("--all-words", "Require every word of the query.")] = False,
    no_alter: Annotated[
        bool, _option("--no-alter", "No spelling correction, acronyms or synonyms.")
    ] = False,
    synonyms: Annotated[
        Path | None, _option("--synonyms", "Synonyms in Solr's format, for this call.", "FILE")
    ] = None,
    expand: Annotated[bool, _option("--expand", "Add words that the model finds related.")] = False,
    complete: Annotated[
        bool, _option("--complete", "Take the last word as one that may be unfinished.")
    ] = False,
    rerank: Annotated[
        bool, _option("--rerank", "Reorder the first 20 hits with a cross-encoder.")
    ] = False,
    rerank_model: RerankModel = None,
) -> RankingOptions:
    """Only those that were given."""
    given = {
        "mode": mode,
        "lexical": lexical,
        "keyword_weight": keyword_weight,
        "where": where,
        "params": parameters(param),
        "boost": {name: _weight(text) for name, text in pairs("--boost", boost).items()} or None,
        "all_words": all_words or None,
        "alter": False if no_alter else None,
        "synonyms": synonyms,
        "expand": expand or None,
        "complete": complete or None,
        "rerank": rerank or None,
        "rerank_model": rerank_model,
    }
    return cast(RankingOptions, {name: value for name, value in given.items() if value is not None})


def _value(text: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return text


def _weight(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise UsageError(f"--boost takes a number as its weight, not {text!r}") from None
