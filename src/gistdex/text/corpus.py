"""Analysed passages, as models read them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, pairwise
from typing import TYPE_CHECKING, Protocol, Self

import numpy as np

from gistdex._util.arrays import offsets_of, pair_counts, ranges
from gistdex.text.analyzer import Analyzer

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class EmbeddingCache(Protocol):
    """Where an index keeps what a pretrained network has made of its passages."""

    def find(self, keys: Iterable[bytes]) -> dict[bytes, bytes]: ...

    def add(self, records: Mapping[bytes, bytes]) -> None: ...

    def keep_only(self, keys: Iterable[bytes]) -> None: ...


@dataclass(frozen=True)
class Corpus:
    """Passage `i` is the terms ``terms[t] for t in tokens[offsets[i]:offsets[i + 1]]``."""

    terms: Sequence[str]
    tokens: np.ndarray
    """int32 indices into `terms`, in reading order."""
    offsets: np.ndarray
    labels: Sequence[tuple[str, ...]] | None = None
    """Each passage's labels; empty where it is unlabelled."""
    texts: Callable[[], Sequence[str]] | None = None
    """Fetches the passages' raw text, which few models need."""
    embeddings: Sequence[EmbeddingCache] = ()
    """Where a pretrained model may find the texts already embedded."""

    @classmethod
    def from_texts(
        cls,
        texts: Iterable[str],
        analyzer: Analyzer,
        labels: Sequence[tuple[str, ...]] | None = None,
    ) -> Self:
        """Each text as one passage."""
        held = list(texts)
        corpus = cls.from_terms(map(analyzer.terms, held))
        return replace(corpus, labels=labels, texts=lambda: held)

    @classmethod
    def from_terms(cls, passages: Iterable[Sequence[str]]) -> Self:
        numbers: dict[str, int] = defaultdict(count().__next__)
        parts = [np.fromiter(map(numbers.__getitem__, terms), np.int32) for terms in passages]
        tokens = np.concatenate([np.empty(0, np.int32), *parts])
        return cls(list(numbers), tokens, offsets_of([len(part) for part in parts]))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The passages of several corpora, each over its own terms."""
        if len(parts) == 1:
            return parts[0]
        numbers: dict[str, int] = defaultdict(count().__next__)
        tokens = [np.fromiter(map(numbers.__getitem__, p.terms), np.int32)[p.tokens] for p in parts]
        return cls(
            list(numbers),
            np.concatenate(tokens),
            offsets_of(np.concatenate([part.lengths for part in parts])),
            [labels for part in parts for labels in part.labels or ()] or None,
            lambda: [text for part in parts if part.texts for text in part.texts()],
            [cache for part in parts for cache in part.embeddings],
        )

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @cached_property
    def counts(self) -> "csr_array":
        """n(d, w): float32, (passages, terms), with sorted indices."""
        from scipy.sparse import csr_array

        owners, terms, counts = term_counts(self.tokens, self.offsets)
        starts = owners.searchsorted(np.arange(len(self) + 1)).astype(np.int32)
        return csr_array(
            (counts.astype(np.float32), terms.astype(np.int32), starts),
            shape=(len(self), len(self.terms)),
        )

    def words(self) -> list[str]:
        """The term of each token."""
        return [self.terms[token] for token in self.tokens.tolist()]

    def over(self, terms: Sequence[str], columns: np.ndarray) -> Self:
        """The same passages in other terms: term `t` becomes `columns[t]`, or goes at -1."""
        tokens = columns[self.tokens]
        kept = np.flatnonzero(tokens >= 0)
        offsets = np.searchsorted(kept, self.offsets)
        return replace(self, terms=terms, tokens=tokens[kept], offsets=offsets)

    def select(self, passages: np.ndarray) -> Self:
        """Only the passages at these positions, in this order."""
        lengths = self.lengths[passages]
        labels, texts = self.labels, self.texts
        return replace(
            self,
            tokens=self.tokens[ranges(self.offsets[passages], lengths)],
            offsets=offsets_of(lengths),
            labels=labels and [labels[i] for i in passages],
            texts=texts and (lambda: np.array(texts(), dtype=object)[passages].tolist()),
        )


@dataclass(frozen=True)
class DocumentCorpus:
    """Documents, each as one or more passages. A title belongs to the first."""

    passages: Corpus
    firsts: np.ndarray
    """Where each document's passages start, and where the last one's end."""
    title_lengths: np.ndarray

    @property
    def whole(self) -> Corpus:
        """Each document as one text."""
        passages, texts, firsts = self.passages, self.passages.texts, self.firsts.tolist()

        def joined() -> list[str]:
            own = texts() if texts else ()
            return ["\n".join(own[start:end]) for start, end in pairwise(firsts)]

        return replace(passages, offsets=passages.offsets[firsts], labels=None, texts=joined)

    def labelled(self, labels: Sequence[tuple[str, ...]]) -> Corpus:
        """The passages, each with the labels of its document."""
        owners = np.arange(len(labels)).repeat(np.diff(self.firsts))
        return replace(self.passages, labels=[labels[owner] for owner in owners.tolist()])


def term_counts(
    tokens: np.ndarray, offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each distinct pair of a text and a term: the text's position, the term, and its count."""
    pairs = np.repeat(np.arange(len(offsets) - 1) << 32, np.diff(offsets))
    pairs |= tokens
    return pair_counts(pairs)


# Pairs of terms that stand side by side far more often than chance would have it.


_FEWEST_OCCURRENCES, _TIMES_CHANCE = 5, 10


def likeliest_phrases(corpus: Corpus, most: int) -> list[str]:
    """The phrases, commonest first. A phrase is its two terms with a space between them."""
    pairs, counts = np.unique(_pairs(corpus), return_counts=True)
    firsts, seconds = np.divmod(pairs, len(corpus.terms))
    cf = np.bincount(corpus.tokens, minlength=len(corpus.terms))
    by_chance = cf[firsts] / len(corpus.tokens) * cf[seconds]
    kept = (pairs >= 0) & (counts >= np.maximum(_FEWEST_OCCURRENCES, _TIMES_CHANCE * by_chance))
    found = zip(-counts[kept], firsts[kept], seconds[kept], strict=True)
    ranked = sorted((count, f"{corpus.terms[a]} {corpus.terms[b]}") for count, a, b in found)
    return [phrase for _, phrase in ranked[:most]]


def with_phrases(corpus: Corpus, phrases: list[str]) -> Corpus:
    """The corpus with each of the phrases as one more token, after its second word."""
    columns = dict(zip(corpus.terms, range(len(corpus.terms)), strict=True))
    keyed = sorted(
        (columns[first] * len(columns) + columns[second], phrase)
        for phrase in phrases
        for first, second in [phrase.split(" ")]
        if first in columns and second in columns
    )
    if not keyed:
        return corpus
    keys, pairs = np.array([key for key, _ in keyed]), _pairs(corpus)
    places = keys.searchsorted(pairs)
    ends = np.flatnonzero(keys.take(places, mode="clip") == pairs)
    return replace(
        corpus,
        terms=[*corpus.terms, *(phrase for _, phrase in keyed)],
        tokens=np.insert(corpus.tokens, ends + 1, len(columns) + places[ends]),
        offsets=corpus.offsets + ends.searchsorted(corpus.offsets),
    )


def _pairs(corpus: Corpus) -> np.ndarray:
    """A number for each token and the one before it; -1 at the start of a passage."""
    pairs = np.roll(corpus.tokens, 1).astype(np.int64) * len(corpus.terms) + corpus.tokens
    pairs[corpus.offsets[:-1][corpus.lengths > 0]] = -1
    return pairs
