import pytest

from gistdex.formats.options import Reading
from gistdex.formats.reader import Reader
from gistdex.ingest.reading import read_sources


@pytest.fixture
def read():
    """The documents of a source."""

    def documents(source, known_types=None, **options):
        reader = Reader(Reading(**options), known_types)
        return list(read_sources(reader, [source]))

    return documents
