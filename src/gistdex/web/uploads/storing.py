"""Storing one uploaded file or folder as a source, unless it raises a question first."""

import re
from collections.abc import Container
from functools import partial
from itertools import count, islice
from pathlib import Path

from gistdex._util.progress import Progress
from gistdex.errors import GistdexError
from gistdex.formats.records.preview import preview
from gistdex.index import Index
from gistdex.ingest import changes as ingested
from gistdex.web.notices import captured_notices
from gistdex.web.schemas.documents import Changes
from gistdex.web.schemas.uploads import Item, Table
from gistdex.web.uploads.files import as_uploaded, described

_MOST_PREVIEWED = 20
_ENDINGS = re.compile(r"(\.[A-Za-z]\w{0,7}){0,2}$")


def store(index: Index, folder: Path, item: Item, progress: Progress) -> Item:
    """The item as it stands afterwards: stored, failed, or asking."""
    item = Item(name=item.name, source=item.source, choice=item.choice, state="asking")
    try:
        _store(index, folder, item, progress)
    except GistdexError as error:
        item.state, item.error = "failed", as_uploaded(str(error), folder)
    return item


def _store(index: Index, folder: Path, item: Item, progress: Progress) -> None:
    choice, sources = item.choice, {source.name: source for source in index.sources()}
    earlier = sources.get(item.source)
    item.existing = earlier.documents if earlier else 0
    item.tables = _tables(folder / item.name, choice.encoding)
    if (item.tables and not choice.text) or (earlier and choice.if_name_taken == "ask"):
        return
    keeps_both = choice.if_name_taken == "keep_both"
    if earlier and keeps_both:
        name = _free_name(item.name, {*sources, *(path.name for path in folder.iterdir())})
        (folder / item.name).rename(folder / name)
        item.name, item.source, item.existing, earlier = name, name, 0, None

    columns = choice.model_dump(include={"text", "title", "id", "label", "encoding"})
    replacing = {"source": item.source, "prune": True, "yes": True}
    read = partial(index.index, folder / item.name, skip_bad=True, learn=False, progress=progress)
    read = partial(read, **columns, **replacing, prefix=earlier.prefix if earlier else None)
    if len(index):
        trial = read(dry_run=True, replace=True)
        if not _documents(trial):  # A file that cannot be read must not empty its source.
            trial.pruned = 0
            item.state, item.changes = "failed", Changes(**described(trial, [], folder))
            return
        if trial.overwritten and choice.if_ids_taken != "overwrite":
            if not keeps_both and choice.if_ids_taken == "ask":
                item.overwritten = trial.overwritten
                return
            read = partial(read, prefix=item.source)
    with captured_notices() as notices:
        changes = read(replace=choice.if_ids_taken == "overwrite")
    item.changes = Changes(**described(changes, notices, folder))
    item.state = "stored" if _documents(changes) else "failed"


def _documents(changes: ingested.Changes) -> int:
    return changes.added + changes.replaced + changes.moved + changes.unchanged


def _tables(path: Path, encoding: str | None) -> list[Table]:
    """Those to choose columns from. A folder has them only if all its files are tables alike."""
    if path.is_file():
        tables = preview(path, encoding)
    else:
        files = islice(filter(Path.is_file, sorted(path.rglob("*"))), _MOST_PREVIEWED)
        try:
            found = [preview(file, encoding) for file in files]
        except GistdexError:
            return []  # The report will name the file.
        is_uniform = all(found) and len({tuple(own[0].columns) for own in found}) == 1
        tables = found[0] if is_uniform else []
    return [Table.model_validate(table, from_attributes=True) for table in tables]


def _free_name(name: str, taken: Container[str]) -> str:
    """Such as ``stories (2).csv``."""
    names = (_ENDINGS.sub(rf" ({number})\g<0>", name, count=1) for number in count(2))
    return next(name for name in names if name not in taken)
