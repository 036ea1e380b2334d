"""The commands that list, show and compare models."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from gistdex.cli.evaluation import SIGNIFICANT, ExcludeSelf, marked
from gistdex.cli.folders import open_for_reading
from gistdex.cli.options import Encoding, IndexOrFolder, IndexPath, Json, with_options
from gistdex.cli.output import print_json, print_table, printable, progress_bars
from gistdex.cli.ranking import ranking_options
from gistdex.index import Index
from gistdex.query.options import RankingOptions

if TYPE_CHECKING:
    from gistdex.tasks.compare import Result

_BASES = {
    "judgements": "By the judgements of {:,} queries.",
    "labels": "By labels: {:,} documents look for their likes, and a hit must share a label.",
    "titles": "By titles: {:,} were taken off their documents, and must find them again.",
}


def models(
    name: Annotated[str | None, Argument(metavar="NAME", help="Explain only this one.")] = None,
    json: Json = False,
) -> None:
    """List the models, with their settings."""
    import textwrap

    from gistdex.models.registry import MODEL_NAMES, model_named
    from gistdex.models.settings import described

    for model in map(model_named, [name] if name else MODEL_NAMES):
        settings = described(model.settings)
        if json:
            facts = {"name": model.name, "summary": model.summary, "bits": model.bits}
            print_json(facts | {"settings": settings})
            continue
        print(f"{model.name}: {model.summary}")
        pairs = {f"{key}={_typed(one['default'])}": one["about"] for key, one in settings.items()}
        if name:
            code = f"--bits {model.bits}", "bits in a code; 0 keeps real values"
            print_table(("", ""), [code, *pairs.items()], text_columns=2)
        else:
            indented = {"initial_indent": "    ", "subsequent_indent": "    "}
            wrapper = textwrap.TextWrapper(80, break_on_hyphens=False, **indented)  # type: ignore[arg-type]
            print(wrapper.fill(" ".join(pairs)))
    if not (name or json):
        print("\ngistdex models NAME explains a model's settings.")


def topics(
    path: IndexOrFolder,
    k: Annotated[int, Option("-k", min=0, help="How many words for each.")] = 10,
    json: Json = False,
) -> None:
    """List the model's topics or units, by their top words."""
    with open_for_reading(path) as opened:
        found = opened.topics(k)
    for number, words in enumerate(found):
        if json:
            print_json({"topic": number, "words": words})
        else:
            print(f"{number:>3}  {printable(' '.join(words))}")


@with_options(ranking=ranking_options)
def compare(
    path: IndexPath,
    ranking: RankingOptions,
    queries: Annotated[
        str | None,
        Argument(metavar="QUERIES", help="Without them, labels or titles serve."),
    ] = None,
    qrels: Annotated[str | None, Argument(metavar="QRELS", help="Their judgements.")] = None,
    names: Annotated[
        list[str] | None,
        Option(
            "--model",
            metavar="NAME[:KEY=VALUE,...]",
            help="A model, with any settings, bits or seed; repeatable.",
        ),
    ] = None,
    exclude_self: ExcludeSelf = False,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Train models on the documents and measure them. The index stays as it is."""
    from gistdex.evaluation.files import read_qrels, read_queries

    with Index.open(path, read_only=True) as opened, progress_bars() as progress:
        results = opened.compare(
            names or (),
            None if queries is None else read_queries(queries, encoding),
            None if qrels is None else read_qrels(qrels, encoding),
            exclude_self=exclude_self,
            progress=progress,
            **ranking,
        )
    if json:
        for result in results:
            print_json(asdict(result))
    else:
        _print_comparison(results)


def _print_comparison(results: "Sequence[Result]") -> None:
    rows = [list(own) for _, own in groupby(results, lambda result: result.model)]
    columns, last = rows[0], rows[0][-1]

    def cells(own: "Sequence[Result]") -> list[str]:
        values = [marked(result.value, result.p) for result in own]
        if not own[0].model:
            return ["(keywords alone)", *[""] * (len(columns) - len(own)), *values]
        return [own[0].model, *values, f"{own[0].seconds:.1f}", f"{own[0].bytes:,.0f}"]

    print(_BASES[last.basis].format(last.queries))
    header = [
        "",
        *(f"{c.mode}\n{c.measure}" for c in columns),
        "seconds\nto train",
        "bytes a\ndocument",
    ]
    print_table(header, map(cells, rows), text_columns=1 + len(columns))
    print(f"* differs from {printable(last.model)} at p < {SIGNIFICANT} (paired t-test)")


def _typed(value: object) -> str:
    """A default as --set would take it."""
    if isinstance(value, tuple):
        return ",".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
