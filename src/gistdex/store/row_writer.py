"""The columns that are computed from a document, with the tables that they rest on."""

from collections.abc import Sequence

import numpy as np

from gistdex.document import Document
from gistdex.store.analysis import DocumentAnalyzer
from gistdex.store.sqlite.acronyms import AcronymWriter
from gistdex.store.sqlite.compression import Compressor
from gistdex.store.sqlite.database import Connection
from gistdex.store.sqlite.decoder import Decoder
from gistdex.store.sqlite.lexicon_writer import LexiconWriter
from gistdex.store.sqlite.token_store import Analyses, Analysis
from gistdex.text.analyzer import Analyzer


class RowWriter:
    """What a write and a rebuild share. It must end with `finish`."""

    def __init__(
        self, connection: Connection, analyzer: Analyzer, decoder: Decoder, *, afresh: bool = False
    ) -> None:
        """With `afresh`, the texts get a new dictionary."""
        self._connection, self._analyzer, self._decoder = connection, analyzer, decoder
        self.compressor = Compressor(connection, retrain=afresh)
        self.lexicon = LexiconWriter(connection, decoder)
        self.acronyms = AcronymWriter()
        self._document_analyzer = DocumentAnalyzer(analyzer, self.lexicon)

    def analyse(
        self, rows: np.ndarray, documents: Sequence[Document]
    ) -> tuple[list[Analysis], Analyses]:
        """The columns to store, and what will be read from them."""
        columns = self._document_analyzer.analyse(documents)
        records = [(document.id, *own) for document, own in zip(documents, columns, strict=True)]
        return columns, self._decoder.analyses(self._connection, rows, records)

    def analyse_again(self, rows: np.ndarray, documents: Sequence[Document]) -> Analyses:
        """Of documents that are stored at these rows."""
        columns, analyses = self.analyse(rows, documents)
        self._connection.executemany(
            "UPDATE documents SET (title_length, tokens, passages) = (?, ?, ?) WHERE row = ?",
            [(*own, row) for own, row in zip(columns, rows.tolist(), strict=True)],
        )
        return analyses

    def finish(self) -> None:
        self._document_analyzer.close()
        self.lexicon.finish()
        self.acronyms.finish(self._connection, self._analyzer)
