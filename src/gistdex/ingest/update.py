"""Changing some fields of documents, and keeping the rest."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from gistdex.arrays import chunks
from gistdex.document import Document
from gistdex.errors import NotFoundError
from gistdex.formats.opening import too_long
from gistdex.formats.options import Reading, Sources
from gistdex.formats.records.patches import Patch
from gistdex.ingest.add import stored_reader
from gistdex.ingest.sync import Changes
from gistdex.limits import LONGEST_DOCUMENT
from gistdex.progress import Progress
from gistdex.store.sqlite.documents import Rows
from gistdex.store.transaction import Arrival, WriteTransaction, digest_of
from gistdex.whole_index import WholeIndex


def update(
    index: WholeIndex, records: Any, sources: Sources, reading: Reading, progress: Progress
) -> Changes:
    """Every patch is checked before any is written. A document keeps its source."""
    with index.write() as write:
        whole = write.before
        _, reader = stored_reader(whole.root.settings, reading)
        patches = defaultdict(list)
        for done, patch in enumerate(reader.patches(records, sources)):
            if (row := whole.find(patch.id)) is None:
                raise NotFoundError(
                    f"{patch.place}: no document has the id {patch.id!r}, so nothing was changed: "
                    "remove the row, or add the document with index"
                )
            patches[row].append(patch)
            if done % 1_000 == 0:
                progress("Updating", done, None)
        changed = defaultdict(list)
        for rows in chunks(np.fromiter(patches, np.int64)):
            for row, old in zip(rows.tolist(), whole.read(Rows.as_given, rows), strict=True):
                if digest_of(new := _patched(old, patches[row])) != digest_of(old):
                    changed[whole.shard_of(new.id)].append(new)
        write.root.update_settings(types=reader.types)
        for number, documents in changed.items():
            write.shard_edits[number] = partial(_replace, documents, reader.types)
    replaced = sum(map(len, changed.values()))
    return Changes(replaced=replaced, unchanged=len(patches) - replaced)


def _patched(document: Document, patches: Sequence[Patch]) -> Document:
    for patch in patches:
        document = patch.applied_to(document)
        if len(document.title) + len(document.text) > LONGEST_DOCUMENT:
            raise too_long(patch.place)
    return document


def _replace(documents: list[Document], types: dict[str, str], batch: WriteTransaction) -> None:
    batch.update_settings(types=types)
    for start in range(0, len(documents), 1_000):
        some = documents[start : start + 1_000]
        old = batch.versions([document.id for document in some])
        if arrivals := [Arrival(d, digest_of(d), old[d.id].origin, old[d.id].row) for d in some]:
            batch.add(batch.prepare(arrivals))
