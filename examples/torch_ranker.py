"""Train an index's encoder inside a larger ranker, written in PyTorch.

    python examples/torch_ranker.py INDEX QUERIES QRELS

It reorders each query's first hits, and is measured on a quarter of the queries that it never sees.
"""

import sys
from typing import NamedTuple

import torch

from gistdex import Index
from gistdex.evaluation.files import read_qrels, read_queries
from gistdex.torch import as_module

HITS, EPOCHS = 30, 3


class Page(NamedTuple):
    query: str
    texts: list[str]
    scores: torch.Tensor
    relevant: torch.Tensor


class Ranker(torch.nn.Module):
    """A small network over the engine's score and the cosine that the encoder gives."""

    def __init__(self, encoder: torch.nn.Module) -> None:
        super().__init__()
        self.encoder = encoder
        self.head = torch.nn.Sequential(
            torch.nn.Linear(2, 16), torch.nn.Tanh(), torch.nn.Linear(16, 1)
        )

    def forward(self, page: Page) -> torch.Tensor:
        vectors = self.encoder([page.query, *page.texts])
        signals = torch.stack([page.scores, vectors[1:] @ vectors[0]], dim=1)
        return 5 * signals.sum(dim=1) + self.head(signals)[:, 0]

    def loss(self, page: Page) -> torch.Tensor:
        return torch.nn.functional.cross_entropy(self(page), page.relevant / page.relevant.sum())


def first_page(index: Index, query: str, grades: dict[str, int]) -> Page:
    hits = index.search(query, k=HITS)
    return Page(
        query,
        [f"{hit.title} {index.get(hit.id).text}" for hit in hits],
        torch.tensor([hit.score for hit in hits]),
        torch.tensor([float(grades.get(hit.id, 0) > 0) for hit in hits]),
    )


def main(path: str, queries_file: str, qrels_file: str) -> tuple[float, float]:
    torch.manual_seed(0)
    queries, qrels = read_queries(queries_file), read_qrels(qrels_file)
    with Index.open(path) as index:
        ranker = Ranker(as_module(index))
        pages = [first_page(index, queries[id], grades) for id, grades in qrels.items()]
    pages = [page for page in pages if page.relevant.any()]
    held_out, training = pages[: len(pages) // 4], pages[len(pages) // 4 :]

    @torch.no_grad()
    def held_out_loss() -> float:
        return sum(float(ranker.loss(page)) for page in held_out) / len(held_out)

    before = held_out_loss()
    optimiser = torch.optim.Adam(ranker.parameters(), lr=0.003)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(training)).split(16):
            optimiser.zero_grad()
            sum(ranker.loss(training[i]) for i in batch).backward()
            optimiser.step()
    return before, held_out_loss()


if __name__ == "__main__":
    print("held-out loss: {:.3f} before, {:.3f} after".format(*main(*sys.argv[1:])))
