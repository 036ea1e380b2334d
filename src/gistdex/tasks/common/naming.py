"""Naming groups of documents, such as clusters and a map's regions, by their distinctive words."""

from collections.abc import Iterable

import numpy as np
from scipy.sparse import csr_array, diags_array

from gistdex.query.lexicon import Lexicon
from gistdex.tasks.common.collection import Collection

_GROUP_WORDS, _NAME_WORDS, _DOCUMENT_WORDS = 8, 3, 10
_MOST_GROUPS = 30


class KeyWords:
    """Picks words from rows of the collection's TF-IDF matrix, and spells them as it does."""

    def __init__(self, collection: Collection) -> None:
        self._lexicon, self._terms = Lexicon(collection.whole.reader), collection.space.terms
        self._wordlike = diags_array(np.array(list(map(_is_wordlike, self._terms)), np.float32))

    def of_groups(self, tfidf: csr_array, group: np.ndarray, count: int) -> list[list[str]]:
        """Each group's words, by their weight in it times the log of how much commoner they are."""
        if not len(group):
            return [[] for _ in range(count)]
        tfidf = csr_array(tfidf @ self._wordlike)
        sums, overall = membership(group, count) @ tfidf, tfidf.mean(axis=0) + 1e-9
        found = []
        for number, size in enumerate(np.bincount(group, minlength=count)):
            own = sums[[number]]
            inside = own.data / max(size, 1)
            # A single group is the whole collection, so no word is commoner in it.
            lift = inside / overall[own.indices] + (0.5 if count == 1 else 0)
            scores = inside * np.log(lift + 1e-9)
            best = np.lexsort((own.indices, -scores))[:_GROUP_WORDS]
            found.append(own.indices[best[scores[best] > 0]].tolist())
        return self._spelled(found)

    def of_documents(self, tfidf: csr_array) -> list[list[str]]:
        """Each document's heaviest words."""
        tfidf = csr_array(tfidf @ self._wordlike)
        owners = np.repeat(np.arange(tfidf.shape[0]), np.diff(tfidf.indptr))
        order = np.argsort(owners - tfidf.data.astype(np.float64) / 2)  # Weights are at most 1.
        ranks = np.arange(tfidf.nnz) - tfidf.indptr[owners]
        kept = (ranks < _DOCUMENT_WORDS) & (tfidf.data[order] > 0)
        best = np.full((tfidf.shape[0], _DOCUMENT_WORDS), -1, np.int32)
        best[owners[kept], ranks[kept]] = tfidf.indices[order[kept]]
        return self._spelled([[column for column in own if column >= 0] for own in best.tolist()])

    def _spelled(self, columns: list[list[int]]) -> list[list[str]]:
        """Each list of the vocabulary's columns as a list of words."""
        terms = [[self._terms[column] for column in own] for own in columns]
        spellings = self._lexicon.spelled({term for own in terms for term in own})
        return [[spellings.get(term, term) for term in own] for own in terms]


def names_from(group_words: Iterable[list[str]]) -> list[str]:
    """Each group's first words, with more of them where an earlier group has taken the name."""
    names: list[str] = []
    for words in group_words:
        choices = (", ".join(words[:count]) for count in range(_NAME_WORDS, len(words) + 1))
        name = next((name for name in choices if name not in names), ", ".join(words))
        names.append(name or "no shared words")
    return names


def usual_group_count(documents: int) -> int:
    return min(round(np.sqrt(documents / 16)), _MOST_GROUPS)


def numbered_by_size(group: np.ndarray) -> np.ndarray:
    """The same groups, numbered from 0 with the largest first."""
    _, numbered, sizes = np.unique(group, return_inverse=True, return_counts=True)
    return np.argsort(np.argsort(-sizes, kind="stable"))[numbered]


def membership(group: np.ndarray, count: int) -> csr_array:
    """A sparse matrix with 1 where a document is in a group: (groups, documents)."""
    ones = np.ones(len(group), np.float32)
    return csr_array((ones, (group, np.arange(len(group)))), shape=(count, len(group)))


def _is_wordlike(term: str) -> bool:
    return any(map(str.isalpha, term)) and (len(term) > 1 or not term.isascii())
