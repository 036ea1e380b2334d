"""The commands that give labels and predict them."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from gistdex.cli.folders import refuse_to_overwrite
from gistdex.cli.options import ENCODING, INDEX, JSON, LABEL_SEPARATOR, READING
from gistdex.cli.output import counted, notice, print_json, printable, progress_bars, report
from gistdex.cli.parameters import argument, flag, option
from gistdex.errors import UsageError
from gistdex.index import Index

if TYPE_CHECKING:
    from gistdex.tasks.classify import Classification, Prediction
    from gistdex.tasks.common.labels import LabelledDocument

_WIDEST_COLUMN = 40


def label(
    path: Path = INDEX,
    file: str | None = argument("[FILE]", "Rows of id and label, or -."),
    rename: tuple[str, str] | None = option("--rename OLD NEW", "Rename a label, or merge two."),
    remove: str | None = option("--remove LABEL", "Take this label off every document."),
    list_: bool = flag("--list", "List the labelled documents."),
    field: str | None = option("--field F", "Set this field, and not the labels."),
    label_separator: str | None = LABEL_SEPARATOR,
    encoding: str | None = ENCODING,
    json: bool = JSON,
) -> None:
    """Give, rename, remove or list labels. They stay when the documents are indexed again."""
    if sum([file is not None, rename is not None, remove is not None, list_]) != 1:
        raise UsageError("give one of FILE, --rename OLD NEW, --remove LABEL and --list")
    with Index.open(path) as index:
        if list_:
            _print_labelled(index.labelled(field=field), json)
            return
        if file is not None:
            count = index.label(file, field, label_separator=label_separator, encoding=encoding)
        else:
            old, new = rename or (remove or "", None)
            count = len(index.rename_label(old, new, field).after)
        counts = index.labels(field)
    verb = "changed" if file is None else "labelled"
    report(json, {verb: count, "counts": counts}, f"{counted(count, 'document')} {verb}")
    if not json:
        if len(counts) == 1:
            notice(f"every label is {next(iter(counts))!r}: classify needs a second class")
        spellings: dict[str, str] = {}
        for name in counts:
            if (commoner := spellings.setdefault(name.casefold(), name)) != name:
                notice(f"{name!r} and {commoner!r} are two labels: --rename merges them")


def classify(
    path: Path = INDEX,
    sources: list[str] = argument("[SOURCE...]", "New documents; by default, the unlabelled ones."),
    field: str | None = option("--field F", "Predict this field, and not the labels."),
    suggest: int | None = option("--suggest N", "List the documents most worth labelling.", min=1),
    threshold: float = option(
        "--threshold P", "The least probability to accept.", 0.0, min=0, max=1
    ),
    use_model: bool = flag("--use-model", "Take topics from the index's model, and learn none."),
    output: Path | None = option("-o --output FILE", "Write .csv, .jsonl or .json."),
    json: bool = JSON,
    reading: dict = READING,
) -> None:
    """Predict labels from those given. With --text, only from the title and those fields."""
    from gistdex._util.files import suffix_among
    from gistdex.tasks.classify import SUFFIXES, save_predictions

    if output:
        suffix_among(output, SUFFIXES)
    if suggest and sources:
        raise UsageError("--suggest chooses among the index's documents: index the new ones first")
    if suggest and (use_model or threshold):
        raise UsageError("--use-model and --threshold do not apply to --suggest: leave them out")
    if reading.get("label") and not sources:
        raise UsageError("--label is for reading files: to predict a field, use --field")
    predictions: Sequence[Prediction]
    with Index.open(path) as index, progress_bars() as progress:
        if output:
            refuse_to_overwrite(output, index, sources or ())
        if suggest:
            text = tuple(reading.get("text", ()))
            predictions = index.suggest(suggest, field=field, text=text, progress=progress)
            summary = "" if predictions else "there is no unlabelled document with text to suggest"
        else:
            reading |= {"field": field, "threshold": threshold, "use_model": use_model}
            predictions = index.classify(sources=sources, progress=progress, **reading)
            summary = _summary(predictions, bool(sources))
    if output:
        save_predictions(predictions, output, to_label=bool(suggest))
        notice(f"wrote {counted(len(predictions), 'document')} to {output}")
    elif json:
        print_json(*predictions)
    else:
        _print_predictions(predictions, "guess" if suggest else "label")
    if summary:
        notice(summary)


def _summary(result: "Classification", are_new: bool) -> str:
    parts = [str(result.estimate or "too few labels to estimate the accuracy")]
    if result.abstentions:
        parts.append(f"{result.abstentions:,} of {len(result):,} left without a label")
    if not (result or are_new):
        parts.append("every document has a label already, so name files to classify")
    return "; ".join(parts)


def _print_labelled(documents: "Sequence[LabelledDocument]", json: bool) -> None:
    if json:
        print_json(*documents)
    else:
        _print_rows([(d.id, ", ".join(d.labels), d.title) for d in documents], "label")
    if not documents:
        notice("no document has a label")


def _print_predictions(predictions: "Sequence[Prediction]", heading: str) -> None:
    rows = [
        (p.id, ", ".join(f"{name} {p.scores[name]:.0%}" for name in p.labels) or "-", p.title)
        for p in predictions
    ]
    _print_rows(rows, heading)


def _print_rows(rows: list[tuple[str, str, str]], heading: str) -> None:
    """Print a table without Rich, which is far too slow for a hundred thousand rows."""
    if not rows:
        return
    rows.insert(0, ("id", heading, "title"))
    widths = [min(max(len(row[place]) for row in rows), _WIDEST_COLUMN) for place in (0, 1)]
    for id, labels, title in rows:
        print(printable(f"{id:{widths[0]}}  {labels:{widths[1]}}  {title}"))
