"""Search in long documents, each made of 20 unrelated abstracts.

python -m benchmarks.retrieval.long_documents

A document is as relevant as its best abstract. A passage is right if it holds at least half of a
relevant abstract, or is mostly one.
"""

import random
from collections.abc import Iterable
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.data import corpus_path, full_text, records
from benchmarks.report import table
from benchmarks.retrieval.seven import judged, measures
from gistdex import Index
from gistdex.text.passages import passage_spans

ABSTRACTS_IN_A_DOCUMENT = 20
MODES = ("keyword", "hybrid")


class Place(NamedTuple):
    document: str
    start: int
    end: int


def joined(name: str) -> tuple[dict[str, str], dict[str, Place]]:
    """The long documents' texts, and where each abstract lies."""
    abstracts = records(corpus_path(name))
    random.Random(0).shuffle(abstracts)
    texts: dict[str, str] = {}
    places = {}
    for number, abstract in enumerate(abstracts):
        id = str(number // ABSTRACTS_IN_A_DOCUMENT)
        before = texts.get(id, "")
        texts[id] = f"{before}{full_text(abstract)}\n\n"
        places[abstract["_id"]] = Place(id, len(before), len(texts[id]))
    return texts, places


def is_right(passage: Place, relevant: Iterable[Place]) -> bool:
    return any(
        2 * (min(passage.end, end) - max(passage.start, start))
        >= min(end - start, passage.end - passage.start)
        for document, start, end in relevant
        if document == passage.document
    )


def right_parts(
    index: Index, texts: dict[str, str], wanted: dict[str, list[Place]]
) -> tuple[float, float]:
    """Where the first passage is from a relevant document: how often it is right, and by chance."""
    right, by_chance = [], []
    for query, relevant in wanted.items():
        for hit in index.search(query, 1, passages=True):
            if any(place.document == hit.id for place in relevant):
                right.append(is_right(Place(hit.id, hit.passage.start, hit.passage.end), relevant))
                spans = passage_spans(texts[hit.id])
                by_chance.append(mean(is_right(Place(hit.id, *span), relevant) for span in spans))
    return float(mean(right)), float(mean(by_chance))


def row(name: str) -> list[object]:
    (texts, places), (queries, qrels) = joined(name), judged(name)
    grades: dict[str, dict[str, int]] = {query: {} for query in qrels}
    for query, own in qrels.items():
        for abstract, grade in sorted(own.items(), key=lambda pair: pair[1]):
            grades[query][places[abstract].document] = grade
    wanted = {
        queries[query]: [places[abstract] for abstract, grade in own.items() if grade > 0]
        for query, own in qrels.items()
    }
    with TemporaryDirectory() as folder, Index.create(Path(folder, name)) as index:
        index.add({"id": id, "text": text} for id, text in texts.items())
        index.learn()
        gains = [measures(index.run(queries, 10, mode=mode), grades)["nDCG@10"] for mode in MODES]
        return [name, len(texts), *gains, *right_parts(index, texts, wanted)]


if __name__ == "__main__":
    table(
        ["Collection", "Documents", "Keyword nDCG@10", "Hybrid nDCG@10", "Right part", "By chance"],
        map(row, ("scifact", "nfcorpus")),
    )
