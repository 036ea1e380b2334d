"""Keller & Bengio's experiment at their size: 50 category names against 25,000 arXiv abstracts.

A paper is relevant if it has the category. Lambda is 0.5, or as in the paper is chosen on other
queries than those that it is measured on.

python -m benchmarks.models.arxiv_topics [SYSTEM]...
"""

import sys
import time

import numpy as np

from benchmarks.data import ABSTRACTS, DATA, records
from benchmarks.report import figure, table
from benchmarks.retrieval.seven import measures
from gistdex import Index
from gistdex.tasks.compare import recipe_of

SYSTEMS = "gist", "nntr", "nntr:preset=published", "nntr:rate=0,steps=1"
LAMBDAS = 0.5, 0.7, 0.85


def main(systems: list[str]) -> None:
    papers = records(ABSTRACTS[0])[:25_000]
    topics = {q["_id"]: q["text"] for q in records(DATA / "scale/arxiv-topics/queries.jsonl")}
    qrels = {topic: {p["_id"]: 1 for p in papers if topic in p["labels"]} for topic in topics}
    halves = [{topic: qrels[topic] for topic in list(topics)[first::2]} for first in (0, 1)]

    def by_half(**ranking: object) -> list[float]:
        run = index.run(topics, lexical="tfidf", alter=False, **ranking)
        return [measures({topic: run[topic] for topic in half}, half)["MAP"] for half in halves]

    def row(system: str) -> list[str]:
        recipe, started = recipe_of(system), time.process_time()
        index.learn("lsa", settings={"dimensions": 2})  # So that no setting is left from the last.
        index.learn(recipe.model, settings=recipe.settings)
        seconds = time.process_time() - started
        mixed = np.array([by_half(keyword_weight=weight) for weight in LAMBDAS])
        crossed = mixed[mixed.argmax(axis=0)[::-1], [0, 1]].mean()
        gains = (f"{figure(m)} ({m / plain - 1:+.0%})" for m in (mixed[0].mean(), crossed))
        return [system, f"{seconds:.0f}", figure(np.mean(by_half(mode="semantic"))), *gains]

    with Index.create() as index:
        index.add(papers, language="english", search=[])
        plain = np.mean(by_half(mode="keyword"))
        title = f"MAP; TF-IDF has {figure(plain)}"
        table(
            [title, "CPU seconds", "alone", "lambda 0.5", "lambda cross-validated"],
            map(row, systems),
        )


if __name__ == "__main__":
    main(sys.argv[1:] or list(SYSTEMS))
