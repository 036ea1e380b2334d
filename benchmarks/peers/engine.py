"""tantivy on its own: an ordinary index of the same stems, with no help from gistdex's store."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import tantivy
from tantivy import Occur, Query


class Tantivy:
    def __init__(self, folder: Path, documents: Iterable[Sequence[str]]) -> None:
        """`documents` are read only if the folder is not there yet."""
        builder = tantivy.SchemaBuilder()
        builder.add_text_field("body", tokenizer_name="whitespace")
        builder.add_integer_field("row", fast=True)
        self._schema = builder.build()
        is_new = not folder.exists()
        folder.mkdir(parents=True, exist_ok=True)
        index = tantivy.Index(self._schema, str(folder))
        if is_new:
            writer = index.writer(200_000_000, num_threads=1)
            for row, terms in enumerate(documents):
                document = tantivy.Document(body=" ".join(terms))
                document.add_integer("row", row)
                writer.add_document(document)
            writer.commit()
            writer.wait_merging_threads()
            index.reload()
        self._searcher = index.searcher()

    def top(self, terms: Sequence[str], k: int) -> list[int]:
        clauses = [(Occur.Should, Query.term_query(self._schema, "body", t)) for t in terms]
        hits = self._searcher.search(Query.boolean_query(clauses), k, count=False).hits
        return self._searcher.fast_field_values("row", [address for _, address in hits])
