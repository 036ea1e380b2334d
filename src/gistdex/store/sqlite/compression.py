"""Titles and texts, compressed with Zstandard and a dictionary that the collection itself gives.

The column `contents.text` holds either the text as it is, or a blob: the number of
a dictionary in one byte, and then a frame with the title and the text. Number 0 is no dictionary.
A frame has a checksum, since SQLite has none of its own.
"""

import threading
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial

import zstandard

from gistdex._util.processes import meanwhile
from gistdex.document import Document
from gistdex.errors import StorageError
from gistdex.store.sqlite.database import Connection

_END_OF_TITLE = b"\xff"  # UTF-8 never has this byte.
_FRAME = zstandard.FORMAT_ZSTD1_MAGICLESS
_DICTIONARY_BYTES = 220_000
_SMALLEST_SAMPLE, _LARGEST_SAMPLE, _SAMPLED_OF_A_DOCUMENT = 200_000, 4_000_000, 4_000
_WORTH_A_FRAME_ALONE, _WORTH_A_THREAD = 500, 100_000
_AT_ONCE = "multi_compress_to_buffer"
"""Compresses many texts without the interpreter. Builds against the system's library lack it."""


class Compressor:
    """Compresses one write's texts. It trains a dictionary once a write brings enough text."""

    def __init__(self, connection: Connection, *, retrain: bool = False) -> None:
        require_round_trip()
        self._connection = connection
        found = connection.execute("SELECT number, content FROM dictionaries").fetchone()
        number, content = found or (0, None)
        self._last_number: int = number
        self._use(*((0, None) if retrain else (self._last_number, content)))

    def columns(self, documents: Sequence[Document]) -> Iterator[tuple[str, str | bytes]]:
        """The values of `contents.title` and `contents.text`. A thread makes them until asked."""
        raw = [d.title.encode() + _END_OF_TITLE + d.text.encode() for d in documents]
        if not self._number:
            self._train(raw)
        is_long = sum(map(len, raw)) > _WORTH_A_THREAD and _AT_ONCE in zstandard.backend_features
        compress = getattr(self._compressor, _AT_ONCE) if is_long else self._one_by_one
        frames = meanwhile(partial(compress, raw), is_long)

        def columns() -> Iterator[tuple[str, str | bytes]]:
            prefix = bytes([self._number])
            for document, content, frame in zip(documents, raw, frames.result(), strict=True):
                is_worth_it = self._number or len(content) >= _WORTH_A_FRAME_ALONE
                yield ("", prefix + frame) if is_worth_it else (document.title, document.text)

        return columns()

    def drop_other_dictionaries(self) -> None:
        """Old dictionaries hold scraps of deleted text. Call this once no document needs them."""
        self._connection.execute("DELETE FROM dictionaries WHERE number != ?", (self._number,))

    def _one_by_one(self, raw: Sequence[bytes]) -> list[bytes]:
        return list(map(self._compressor.compress, raw))

    def _train(self, raw: Sequence[bytes]) -> None:
        samples = [content[:_SAMPLED_OF_A_DOCUMENT] for content in raw]
        if (size := sum(map(len, samples))) < _SMALLEST_SAMPLE:
            return
        trained = zstandard.train_dictionary(
            min(_DICTIONARY_BYTES, size // 4),
            list(samples[:: size // _LARGEST_SAMPLE + 1]),
            k=200, d=8, steps=1, split_point=1.0, level=3,
        )  # fmt: skip
        number, content = self._last_number % 255 + 1, trained.as_bytes()
        self._connection.execute("INSERT INTO dictionaries VALUES (?, ?)", (number, content))
        self._use(number, content)

    def _use(self, number: int, content: bytes | None) -> None:
        self._number = number
        # The levels' own settings suit long texts, and find too little in a dictionary.
        parameters = zstandard.ZstdCompressionParameters(
            format=_FRAME, write_dict_id=False, write_checksum=True,
            strategy=zstandard.STRATEGY_GREEDY, min_match=6, search_log=4, hash_log=17,
        )  # fmt: skip
        self._compressor = zstandard.ZstdCompressor(
            dict_data=zstandard.ZstdCompressionDict(content) if content else None,
            compression_params=parameters,
        )


class Decompressor:
    """Decompresses texts. Each thread has its own contexts, as Zstandard's cannot be shared."""

    def __init__(self) -> None:
        self._dictionaries: dict[int, bytes | None] = {0: None}
        self._contexts = threading.local()

    def read_dictionaries(self, connection: Connection, texts: Iterable[str | bytes]) -> None:
        """Read the dictionaries that `prose` will need for these values of the column."""
        numbers = {text[0] for text in texts if text and isinstance(text, bytes)}
        for number in numbers - self._dictionaries.keys():
            found = connection.execute(
                "SELECT content FROM dictionaries WHERE number = ?", (number,)
            )
            self._dictionaries[number] = next((content for (content,) in found), None)

    def prose(self, title: str, text: str | bytes) -> tuple[str, str]:
        """The title and the text, from their columns. Raises `ValueError` if they are damaged."""
        if isinstance(text, str):
            return title, text
        try:
            context = vars(self._contexts).get(str(text[0])) or self._context(text[0])
            raw_title, raw_text = context.decompress(text[1:]).split(_END_OF_TITLE, 1)
        except (zstandard.ZstdError, IndexError, MemoryError) as error:
            raise ValueError(str(error)) from error
        return raw_title.decode(), raw_text.decode()

    def _context(self, number: int) -> zstandard.ZstdDecompressor:
        content = self._dictionaries[number]
        dictionary = zstandard.ZstdCompressionDict(content) if content else None
        context = zstandard.ZstdDecompressor(dictionary, format=_FRAME)
        setattr(self._contexts, str(number), context)
        return context


@cache
def require_round_trip() -> None:
    """Refuses a zstandard that cannot read what it writes, lest sound texts pass for damaged."""
    parameters = zstandard.ZstdCompressionParameters(format=_FRAME)
    frame = zstandard.ZstdCompressor(compression_params=parameters).compress(_END_OF_TITLE)
    try:
        Decompressor().prose("", b"\0" + frame)
    except ValueError as error:
        raise StorageError(
            f"zstandard {zstandard.__version__} cannot read an index's texts ({error}), so nothing "
            "was changed: run pip install --upgrade zstandard"
        ) from error
