"""Updates: changing some fields of documents, which then hide what their source says."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from gistdex._util.progress import Progress
from gistdex.document import Document
from gistdex.errors import NotFoundError
from gistdex.formats.opening import too_long
from gistdex.formats.options import Reading, Sources
from gistdex.formats.records.rows import Patch
from gistdex.ingest.changes import Changes
from gistdex.ingest.earlier_formats import enter_sources
from gistdex.ingest.reading import require_path, stored_reader
from gistdex.limits import LONGEST_DOCUMENT
from gistdex.store.annotations import Update, merged, updated
from gistdex.store.sqlite.documents import Version
from gistdex.store.transaction import CHUNK, Arrival, WriteTransaction, digest_of
from gistdex.store.whole import WholeIndex


def update(
    index: WholeIndex, records: Any, sources: Sources, reading: Reading, progress: Progress
) -> Changes:
    """Apply patches, all of which are checked first. A document keeps its source."""
    paths = list(map(require_path, sources))
    enter_sources(index)
    with index.write() as write:
        whole = write.before
        reader = stored_reader(whole.root.settings, reading)
        patches = defaultdict(list)
        for done, patch in enumerate(reader.patches(records, paths)):
            if (row := whole.find(patch.id)) is None:
                raise NotFoundError(
                    f"{patch.place}: no document has the id {patch.id!r}, so nothing was changed: "
                    "remove the row, or add the document with index"
                )
            patches[row].append(patch)
            if done % 1_000 == 0:
                progress("Updating", done, None)

        changed = defaultdict(list)
        stored = whole.as_given(np.fromiter(patches, np.int64))
        for (version, document), own in zip(stored, patches.values(), strict=True):
            new = _patched(version, document, own)
            if (new.digest, new.annotations) != (version.digest, version.annotations):
                changed[whole.shard_of(version.id)].append(new)
        write.root.update_settings(types=reader.types)
        for number, arrivals in changed.items():
            write.shard_edits[number] = partial(store_arrivals, arrivals, reader.types)
    replaced = sum(map(len, changed.values()))
    return Changes(replaced=replaced, unchanged=len(patches) - replaced)


def _patched(version: Version, document: Document, patches: Sequence[Patch]) -> Arrival:
    """An update lies over what the source says. A document with no source is simply changed."""
    annotations = dict(version.annotations)
    changes: Update = annotations.pop("update", {})
    for patch in patches:
        changes = merged(document, changes, _update_of(patch))
        result = updated(document, changes)
        if len(result.title) + len(result.text) > LONGEST_DOCUMENT:
            raise too_long(patch.place)
        # The later word counts, so what `label` has set for the same things gives way.
        if patch.labels is not None:
            annotations.pop("labels", None)
        if "fields" in annotations:
            annotations["fields"] = {
                n: v for n, v in annotations["fields"].items() if n not in patch.fields
            }
    if not version.origin:
        document = updated(document, changes)
    elif changes:
        annotations["update"] = changes
    digest = version.digest if version.origin else digest_of(document)
    return Arrival(document, digest, version.origin, annotations, version.row)


def _update_of(patch: Patch) -> Update:
    update = Update(fields=patch.fields)
    if patch.title is not None:
        update["title"] = patch.title
    if patch.texts:
        update["texts"] = patch.texts
    if patch.labels is not None:
        update["labels"] = list(patch.labels)
    return update


def store_arrivals(arrivals: list[Arrival], types: dict[str, str], batch: WriteTransaction) -> None:
    batch.update_settings(types=types)
    # If the task is run twice, the rows that it would replace have gone.
    due = [one for one in arrivals if batch.before.rows.find(one.document.id) == one.replaces]
    for start in range(0, len(due), CHUNK):
        batch.add(due[start : start + CHUNK])
