"""The options that shape a ranking."""

from typing import Annotated, Any, cast

from typer import Option

from gistdex.retrieval.lexical import LEXICAL_SCORES
from gistdex.retrieval.options import MODES, RankingOptions


def _option(name: str, about: str, metavar: str) -> Any:
    return Option(name, metavar=metavar, help=about, rich_help_panel="Ranking")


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
) -> RankingOptions:
    """Only those that were given."""
    given = {"mode": mode, "lexical": lexical, "keyword_weight": keyword_weight}
    return cast(RankingOptions, {name: value for name, value in given.items() if value is not None})
