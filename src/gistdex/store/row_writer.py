"""The columns that are computed from a document, with the tables that they rest on."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from gistdex.arrays import appended, offsets_of
from gistdex.document import Document
from gistdex.store.analysis_worker import AnalysisWorker
from gistdex.store.building import Analysed, Numbered
from gistdex.store.sqlite import term_ids
from gistdex.store.sqlite.acronyms import AcronymWriter
from gistdex.store.sqlite.compression import Compressor
from gistdex.store.sqlite.database import Connection
from gistdex.store.sqlite.decoder import Decoder
from gistdex.store.sqlite.lexicon_writer import LexiconWriter
from gistdex.store.sqlite.token_store import Analyses, Analysis
from gistdex.text.analyzer import Analyzer
from gistdex.text.numbering import TERM_ID


class RowWriter:
    """What a write and a rebuild share. It must end with `finish`, or else with `close`."""

    def __init__(
        self, connection: Connection, analyzer: Analyzer, decoder: Decoder, *, afresh: bool = False
    ) -> None:
        """With `afresh`, the texts get a new dictionary."""
        self._connection, self._analyzer, self._decoder = connection, analyzer, decoder
        self.compressor = Compressor(connection, retrain=afresh)
        self.lexicon = LexiconWriter(connection, decoder)
        self.acronyms = AcronymWriter()
        self._analysis = AnalysisWorker(analyzer)
        self._ids = np.arange(len(term_ids.FIRST_ROLES), dtype=TERM_ID)
        """By provisional id, the index's own."""

    def start_analysing(self, documents: Sequence[Document]) -> Callable[[], Analysed]:
        """The result waits for the analysis. Give the results to `analyse` in this order."""
        return self._analysis.start(documents)

    def analyse(
        self, rows: np.ndarray, documents: Sequence[Document], analysed: Analysed
    ) -> tuple[list[Analysis], Analyses]:
        """The columns to store, and what will be read from them."""
        new = np.array(self.lexicon.ids_of(analysed.names), TERM_ID)
        self._ids = appended(self._ids[: analysed.first_id], [new])
        found: dict[int, Analysis] = {}
        for part in analysed.parts:
            found.update(zip(part.places, self._columns(part), strict=True))
        columns = [found[place] for place in range(len(documents))]
        records = [(document.id, *own) for document, own in zip(documents, columns, strict=True)]
        table = self._decoder.role_table(self._connection)
        return columns, self._decoder.analyses(table, rows, records)

    def analyse_again(self, rows: np.ndarray, documents: Sequence[Document]) -> Analyses:
        """Of documents that are stored at these rows."""
        columns, analyses = self.analyse(rows, documents, self.start_analysing(documents)())
        self._connection.executemany(
            "UPDATE documents SET (title_length, tokens, passages) = (?, ?, ?) WHERE row = ?",
            [(*own, row) for own, row in zip(columns, rows.tolist(), strict=True)],
        )
        return analyses

    def finish(self) -> None:
        self.close()
        self.lexicon.finish()
        self.acronyms.finish(self._connection, self._analyzer)

    def close(self) -> None:
        self._analysis.close()

    def _columns(self, part: Numbered) -> Iterator[Analysis]:
        ids, offsets = self._ids.take(part.ids), part.offsets
        firsts = offsets_of([1 + len(own) for own in part.spans])
        if self._analyzer.version > 1:
            runs = term_ids.packed(ids, offsets[firsts])
        else:
            runs = [run.tobytes() for run in np.split(ids, offsets[firsts[1:-1]])]
        title_lengths = np.diff(offsets)[firsts[:-1]].tolist()
        for first, own, title_length, run in zip(
            firsts.tolist(), part.spans, title_lengths, runs, strict=False
        ):
            table = None
            if len(own) > 1:
                ends = offsets[first + 2 : first + 2 + len(own)] - offsets[first]
                table = np.column_stack([ends, np.array(own)[:, 1]]).astype(TERM_ID).tobytes()
            yield Analysis(title_length, run, table)
