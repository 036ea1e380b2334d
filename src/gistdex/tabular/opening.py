"""A file or standard input, decompressed and decoded, with errors that name the place."""

import codecs
import hashlib
import io
import os
import stat
import sys
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from gzip import BadGzipFile
from pathlib import Path, PurePath
from typing import Any, BinaryIO

from isal import igzip, igzip_lib

from gistdex.errors import GistdexError, InputError, UsageError
from gistdex.limits import FREE_EXPANSION, GREATEST_EXPANSION, LONGEST_DOCUMENT

STANDARD_INPUT = "-"
_BUFFER = 1 << 16
_GZIP_ERRORS: tuple[Any, ...] = BadGzipFile, EOFError, igzip_lib.IsalError


class InputFile:
    """An open input, to be read once: by `lines`, `text` or `seekable`."""

    def __init__(self, name: str, stream: io.BufferedReader, encoding: str | None, live: bool):
        self.name = name
        self.suffix = PurePath(name.lower().removesuffix(".gz")).suffix
        self.stream = stream
        self.encoding = encoding
        self.live = live
        """Whether it is a pipe, where reading ahead would hold back what has arrived."""
        self.head = stream.peek(_BUFFER)

    @property
    def opening(self) -> str:
        """The first characters that are not white space, which tell one format from another."""
        return self.head[:4096].decode(self._codec, "replace").lstrip("\ufeff \t\r\n")

    @property
    def _codec(self) -> str:
        name = codec_named(self.encoding or "utf-8")
        return "utf-8-sig" if name == "utf-8" else name

    def lines(self, *, whole_file: bool = False) -> Iterator[str]:
        """Each line as it arrives, ending in a plain newline whatever the file's own ending is.

        With `whole_file`, one line may hold many documents, and a long one comes in pieces.
        """
        self._refuse_mojibake()
        text = io.TextIOWrapper(self.stream, self._codec)
        number = 0
        try:
            for number, line in enumerate(iter(partial(text.readline, LONGEST_DOCUMENT), ""), 1):
                if "\0" in line:
                    raise InputError(
                        f"{self.name}, line {number} has a NUL character, which text does not: "
                        "remove it, or name the file's encoding, as in --encoding utf-16-le"
                    )
                if len(line) == LONGEST_DOCUMENT and not whole_file:
                    raise too_long(f"{self.name}, line {number}")
                yield line if line[0] != "\ufeff" else line[1:]
        except UnicodeDecodeError as error:
            ahead = error.object[: error.start].count(b"\n")
            raise self._undecodable(number + ahead + 1) from error
        except UnicodeError as error:
            raise self._undecodable(number + 1) from error

    def text(self) -> str:
        """All of a file that is one document."""
        whole = io.StringIO()
        for line in self.lines():
            whole.write(line)
            if whole.tell() > LONGEST_DOCUMENT:
                raise too_long(self.name)
        return whole.getvalue()

    def seekable(self) -> BinaryIO:
        """The bytes, for a library that jumps about in them."""
        return self.stream if self.stream.seekable() else io.BytesIO(self.stream.read())

    def digest(self) -> str:
        """Of the bytes, which can still be read afterwards."""
        if not self.stream.seekable():
            self.stream = in_memory(self.stream.read())
        digest = hashlib.file_digest(self.stream, "sha256").hexdigest()
        self.stream.seek(0)
        return digest

    def archive(self) -> BinaryIO:
        """The bytes of a zip archive, as Office files are, that keeps to the limit on expansion."""
        stream = self.seekable()
        with zipfile.ZipFile(stream) as archive:
            expanded = sum(member.file_size for member in archive.infolist())
        check_expansion(self.name, stream.seek(0, os.SEEK_END), expanded)
        stream.seek(0)
        return stream

    @contextmanager
    def parsed_as(self, kind: str) -> Iterator[None]:
        """Reports whatever a format's library raises on a damaged file as bad input."""
        try:
            yield
        except GistdexError:
            raise
        except Exception as error:
            reason = " ".join(str(error).split())[:200] or type(error).__name__
            raise InputError(
                f"{self.name} cannot be read as {kind} ({reason}): "
                "save it again, without a password"
            ) from error

    def _undecodable(self, line: int) -> InputError:
        return InputError(
            f"{self.name}, line {line}: this is not {self.encoding or 'UTF-8'} text; "
            "name the file's encoding, as in --encoding cp1252 or --encoding utf-16"
        )

    def _refuse_mojibake(self) -> None:
        # An index remembers --encoding, and cp1252 would take a later UTF-8 file without a murmur.
        if self._codec.startswith("utf"):
            return
        as_utf8 = codecs.utf_8_decode(self.head, "replace", False)[0]
        if not as_utf8.isascii() and "\ufffd" not in as_utf8:
            raise InputError(f"{self.name} is UTF-8, not {self.encoding}: pass --encoding utf-8")


@contextmanager
def open_input(path: str | os.PathLike[str], encoding: str | None = None) -> Iterator[InputFile]:
    """Opens a path, or standard input for ``-``. Failures to read it become `InputError`."""
    name = "standard input" if path == STANDARD_INPUT else os.fspath(path)
    try:
        with ExitStack() as stack:
            stream: Any
            if path == STANDARD_INPUT:
                stream = io.BufferedReader(_Tap(sys.stdin.buffer), _BUFFER)
                live = not sys.stdin.buffer.seekable()
            else:
                stream = stack.enter_context(Path(path).open("rb", _BUFFER))
                live = not stat.S_ISREG(os.fstat(stream.fileno()).st_mode)
            if stream.peek(2).startswith(b"\x1f\x8b"):
                stream = io.BufferedReader(_Gunzipped(name, stream), _BUFFER)
            yield InputFile(name, stream, encoding, live)
    except _GZIP_ERRORS as error:
        raise InputError(f"{name} is damaged or cut short ({error}): copy it again") from error
    except OSError as error:
        raise InputError(f"cannot read {name} ({error.strerror}): check the path") from error


def in_memory(content: bytes) -> io.BufferedReader:
    return io.BufferedReader(io.BytesIO(content))


def codec_named(encoding: str) -> str:
    try:
        "".encode(encoding)  # unlike a look-up, this turns down codecs that are not for text
    except (LookupError, ValueError) as error:
        raise UsageError(
            f"unknown encoding {encoding!r}: use a name such as utf-8, utf-16, cp1252 or shift_jis"
        ) from error
    return codecs.lookup(encoding).name


def too_long(place: str) -> InputError:
    return InputError(
        f"{place} is over the limit of {LONGEST_DOCUMENT:,} characters for a document: split it"
    )


def check_expansion(name: str, compressed: int, expanded: int) -> None:
    if expanded > max(FREE_EXPANSION, compressed * GREATEST_EXPANSION):
        raise InputError(
            f"{name} expands past the limit of {GREATEST_EXPANSION} times its size: "
            "if you trust it, save it uncompressed"
        )


class _Tap(io.RawIOBase):
    """Counts the bytes drawn from a stream. It waits for no more than are there, and leaves the
    stream open."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self.drawn = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read1(len(buffer))
        buffer[: len(data)] = data
        self.drawn += len(data)
        return len(data)


class _Gunzipped(_Tap):
    def __init__(self, name: str, stream: io.BufferedReader) -> None:
        self._name = name
        self._compressed = _Tap(stream)
        super().__init__(igzip.open(self._compressed))  # three times as quick as zlib

    def readinto(self, buffer: Any) -> int:
        check_expansion(self._name, self._compressed.drawn, self.drawn)
        return super().readinto(buffer)
