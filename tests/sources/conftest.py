import pytest

from gistdex.formats.options import Reading
from gistdex.formats.reader import Reader


@pytest.fixture
def write(tmp_path):
    """Saves text or bytes exactly as given, and returns the path."""

    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read():
    """The documents of a source."""

    def documents(source, known_types=None, **options):
        reader = Reader(Reading(**options), known_types)
        return [sourced.document for sourced in reader.read([source])]

    return documents
