"""The commands that learn, list and show models."""

import textwrap
from pathlib import Path

from gistdex.cli.folders import open_for_reading
from gistdex.cli.options import INDEX, INDEX_OR_FOLDER, JSON, SCHEDULER
from gistdex.cli.output import as_typed, counted, print_json, print_table, progress_bars, report
from gistdex.cli.parameters import argument, group, option, pairs, repeatable
from gistdex.index import Index


class _Learning:
    model: str = option("--model NAME", "One of those that `gistdex models` lists.")
    bits: int = option("--bits N", "Bits in a code: a multiple of 8 from 16 to 512; 0 keeps reals.")
    sources: list[str] = repeatable("--from SOURCE", "Learn from documents that are not indexed.")
    settings: dict = pairs("--set KEY=VALUE", "A setting of the model, or codes=sparse.")
    seed: int = option("--seed N", "The same seed gives the same model.", min=0)
    device: str = option("--device NAME", "Train with torch there, such as on cuda.")


def learn(
    path: Path = INDEX,
    given: dict = group(_Learning),
    scheduler: str | None = SCHEDULER,
    json: bool = JSON,
) -> None:
    """Learn the model again. What is not given stays as it was last time."""
    with Index.open(path, scheduler=scheduler) as index, progress_bars() as progress:
        learned, info = index.learn(**given, progress=progress), index.info()
    if json or learned:
        words, passages = counted(info["vocabulary"], "word"), counted(info["passages"], "passage")
        sizes = f"{words}, {passages} at {info['code_bytes']} bytes each"
        report(json, info, f"learned {info['model']}: {sizes}")


def models(
    name: str | None = argument("[NAME]", "Explain only this one."), json: bool = JSON
) -> None:
    """List the models, with their settings."""
    from gistdex.models.registry import MODEL_NAMES, model_named
    from gistdex.models.settings import described

    for model in map(model_named, [name] if name else MODEL_NAMES):
        settings = described(model.settings)
        if json:
            facts = {"name": model.name, "summary": model.summary, "bits": model.bits}
            print_json(facts | {"settings": settings})
            continue
        print(f"{model.name}: {model.summary}")
        listed = {
            f"{key}={as_typed(one['default'])}": one["about"] for key, one in settings.items()
        }
        if name:
            code = f"--bits {model.bits}", "bits in a code; 0 keeps real values"
            print_table(("", ""), [code, *listed.items()], text_columns=2)
        else:
            lines = textwrap.fill(" ".join(listed), 76, break_on_hyphens=False)
            print(textwrap.indent(lines, "    "))
    if not (name or json):
        print("\ngistdex models NAME explains a model's settings.")


def topics(
    path: Path = INDEX_OR_FOLDER,
    k: int = option("-k N", "How many words for each.", 10, min=0),
    json: bool = JSON,
) -> None:
    """List the model's topics or units, by their top words."""
    with open_for_reading(path) as index:
        for number, words in enumerate(index.topics(k)):
            report(json, {"topic": number, "words": words}, f"{number:>3}  {' '.join(words)}")
