"""Keeping synonyms in the index, so that every search there uses them."""

from gistdex._util.files import FilePath
from gistdex.errors import UsageError
from gistdex.query.synonyms import read_synonyms
from gistdex.store.store import Store


def keep_synonyms(
    store: Store, file: FilePath | None, reset: bool, encoding: str | None
) -> list[str]:
    """The rules that the index has afterwards, a line each."""
    if file and reset:
        raise UsageError("give a file of synonyms or --reset, not both: a file replaces the rules")
    if file or reset:
        text = read_synonyms(file, encoding) if file else ""
        with store.write() as batch:
            batch.update_settings(synonyms=text)
    with store.read() as snapshot:
        return snapshot.settings.synonyms.splitlines()
