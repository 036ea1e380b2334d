"""An index's documents as classifying and mapping see them: whole, and in the order of their ids.

Labelling a document gives it a new row, so nothing here may depend on rows.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from gistdex._util.arrays import chunks
from gistdex._util.progress import Progress
from gistdex.document import Document
from gistdex.errors import UsageError
from gistdex.formats.records.labels import labels_in
from gistdex.formats.records.mapping import USUAL_NAMES
from gistdex.formats.tables.table import column_key
from gistdex.models.classifier.space import Features, Space
from gistdex.store.sqlite.documents import Rows
from gistdex.store.whole import WholeSnapshot
from gistdex.tasks.common.cache import cached, digest
from gistdex.tasks.common.labels import headline, live_labels
from gistdex.text.corpus import Corpus
from gistdex.text.passages import passage_spans

_MOST_PASSAGES = 50_000
BLOCK = 10_000


class Collection:
    """The documents of a snapshot. A position is a document's place in `ids`.

    With `text`, a document is its title and only those fields. With `use_model`, its topics are the
    vectors of the index's model, and none are learned.
    """

    def __init__(
        self, whole: WholeSnapshot, text: Sequence[str], use_model: bool, progress: Progress
    ) -> None:
        snapshot = whole.root
        if use_model and not snapshot.learned:
            raise UsageError("the index has no model to use: run gistdex learn first")
        self.whole, self.snapshot, self.progress = whole, snapshot, progress
        self.text = sorted({column_key(name) for name in text})
        self.encoder = snapshot.learned.encoder if use_model and snapshot.learned else None
        self.model = snapshot.state.model if use_model else None
        """Tells `encoder` from the index's earlier and later models."""
        self.variant = self.text, use_model
        """What tells its cached values from those of other views of the same index."""
        self.rows, self.ids, self.arrivals = whole.remember("by id", lambda: _by_id(whole))

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def key(self) -> str:
        """A digest that changes with the documents' text, but not with their labels."""
        return digest(self.ids, self._limited_texts if self.text else self.arrivals, self.model)

    def labels(self, field: str | None) -> list[tuple[str, ...]]:
        held = live_labels(self.whole, field)
        return [held.get(row, ()) for row in self.rows.tolist()]

    def positions(self, ids: Sequence[str]) -> np.ndarray:
        by_row = np.argsort(self.rows)
        wanted = self.whole.require([str(id) for id in ids])
        return by_row[np.searchsorted(self.rows, wanted, sorter=by_row)]

    def headlines(self, positions: np.ndarray) -> list[str]:
        return [headline(document) for document in self.documents(positions)]

    def corpus(self, positions: np.ndarray) -> Corpus:
        if self.text:
            return self._analysed([self._limited_texts[i] for i in positions])
        return self.whole.reader.corpus(self.rows[positions].tolist()).whole

    @cached_property
    def space(self) -> Space:
        return cached(self.snapshot, Space, self.variant, self.key, self._learn_space)

    def features(self, positions: np.ndarray) -> Iterator[Features]:
        """The documents' features, a block at a time."""
        space, done = self.space, 0
        for block in chunks(positions, BLOCK):
            yield space.features(self.corpus(block), self.encoder)
            self.progress("Reading", done := done + len(block), len(positions))

    def joined_features(self, positions: np.ndarray) -> Features:
        return Features.joined(list(self.features(positions)))

    def features_of(self, documents: Sequence[Document]) -> Features:
        """The features of documents that are not in the index."""
        corpus = self._analysed([f"{document.title}\n{document.text}" for document in documents])
        return self.space.features(corpus, self.encoder)

    def random_positions(self, most: int) -> np.ndarray:
        """A sample of the positions, ascending, and the same each time."""
        return np.sort(np.random.default_rng(0).permutation(len(self))[:most])

    def _learn_space(self) -> Space:
        wanted = _MOST_PASSAGES * len(self) // max(self.whole.reader.totals.passages, 1)
        sample = self.random_positions(max(1, wanted))
        if self.encoder:
            return Space.around(self.corpus(sample), self.encoder)
        if self.text:
            texts = (self._limited_texts[i] for i in sample)
            passages = self._analysed([t[a:b] for t in texts for a, b in passage_spans(t)])
        else:
            passages = self.whole.reader.corpus(self.rows[sample].tolist()).passages
        return Space.learn(self.corpus(sample), passages, progress=self.progress)

    def _analysed(self, texts: Sequence[str]) -> Corpus:
        return Corpus.from_texts(texts, self.snapshot.analyzer)

    def documents(self, positions: np.ndarray) -> Iterator[Document]:
        return self.whole.documents(self.rows[positions])

    @cached_property
    def _limited_texts(self) -> list[str]:
        """Each document's title and the chosen text fields."""
        reading = self.snapshot.settings.reading
        titles = [reading["title"]] if reading.get("title") else USUAL_NAMES["title"]
        bodies = reading.get("text") or USUAL_NAMES["text"]
        whole = [column_key(name) for name in bodies]
        texts, met = [], {column_key(name) for name in titles}
        for document in self.documents(np.arange(len(self))):
            parts = _text_parts(document, whole)
            met.update(parts)
            own = dict.fromkeys(parts[name] for name in self.text if name in parts)
            texts.append("\n".join([document.title, *own]))
        if missing := [name for name in self.text if name not in met]:
            raise UsageError(
                f"the indexed documents have no text field {missing[0]!r}: give --text fields that "
                f"they have, such as {', '.join((reading.get('text') or ['text'])[:8])}"
            )
        return texts


def _by_id(whole: WholeSnapshot) -> tuple[np.ndarray, list[str], np.ndarray]:
    """The documents' rows, ids and times of arrival."""
    live = whole.live()
    ids, arrivals = whole.read(Rows.ids, live), np.array(whole.read(Rows.arrival_times, live))
    order = sorted(range(len(ids)), key=ids.__getitem__)
    return live[order], [ids[i] for i in order], arrivals[order]


def _text_parts(document: Document, whole: Sequence[str]) -> dict[str, str]:
    """Each field as text. A text that was not joined from several goes by any name in `whole`."""
    parts = {
        column_key(name): value if isinstance(value, str) else " ".join(labels_in(value, None))
        for name, value in document.fields.items()
    }
    if not document.parts:
        return dict.fromkeys(whole, document.text) | parts
    return parts | {column_key(n): document.text[a:b] for n, (a, b) in document.parts.items()}
