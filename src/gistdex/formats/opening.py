"""A file or standard input, decompressed and decoded, with errors that name the place."""

import codecs
import io
import os
import re
import stat
import sys
import zipfile
import zlib
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import cached_property
from gzip import BadGzipFile
from typing import IO, Any, BinaryIO, NamedTuple

import webencodings
from isal import igzip, igzip_lib

from gistdex._util.files import FilePath
from gistdex.errors import GistdexError, InputError, UsageError
from gistdex.limits import FREE_EXPANSION, GREATEST_EXPANSION, LONGEST_DOCUMENT


class Allowance(NamedTuple):
    """A file may expand to `free` bytes, or to `ratio` times its size if that is more."""

    free: int = FREE_EXPANSION
    ratio: float = GREATEST_EXPANSION

    def check(self, name: str, compressed: int, expanded: int) -> None:
        if expanded > max(self.free, compressed * self.ratio):
            raise InputError(
                f"{name} expands past the limit of {GREATEST_EXPANSION} times its size: "
                "if you trust it, save it uncompressed"
            )

    def inside(self, compressed: int, expanded: int) -> "Allowance":
        """The allowance of each member. They share this one, in proportion to their sizes."""
        return Allowance(0, max(self.free, compressed * self.ratio) / max(expanded, 1))


STANDARD_INPUT = "-"
_BUFFER, _OPENING = 1 << 16, 4096
_DAMAGE: Any = BadGzipFile, EOFError, igzip_lib.IsalError, zipfile.BadZipFile, zlib.error
_MARKS = {BOM_UTF8: "utf-8", BOM_UTF16_LE: "utf-16-le", BOM_UTF16_BE: "utf-16-be"}
_LINE_OR_BLANK_LINES = re.compile(r"\s*\n|.*\n")
_ONLY_LIKE_UTF8 = re.compile(rb"\0|\x1b\$")
"""UTF-16 has NUL bytes and ISO 2022 has escapes, and both can pass for UTF-8."""
_WHOLE_ALLOWANCE = Allowance()


class InputFile:
    """An open input, to be read once: by `numbered_lines`, `text`, `seekable` or `archive`."""

    def __init__(
        self,
        name: str,
        stream: io.BufferedReader,
        encoding: str | None,
        size: int | None,
        allowance: Allowance = _WHOLE_ALLOWANCE,
    ) -> None:
        self.name = name
        self.suffix = suffix_of(name)
        self.size = size
        """The file's size before it is decompressed. None for a pipe."""
        self.encoding = encoding
        """The file's encoding, if it turns out not to be UTF-8."""
        self._allowance = allowance
        self._gunzipped = None
        if stream.peek(2).startswith(b"\x1f\x8b"):
            self._gunzipped = _Gunzipped(name, stream, allowance)
            stream = io.BufferedReader(self._gunzipped, _BUFFER)
        self.stream = stream
        self.head = stream.peek(_BUFFER)

    @property
    def live(self) -> bool:
        """Whether it is a pipe, where reading ahead would hold back what has arrived."""
        return self.size is None

    @cached_property
    def opening(self) -> str:
        """The first characters that are not white space, which tell one format from another."""
        return self.start(_OPENING)

    def start(self, size: int) -> str:
        """The text of the first bytes, from the first character that is not white space."""
        text = self.head[:size].decode(self._codec, "replace").lstrip("\ufeff \t\r\n")
        return text.replace("\r\n", "\n").replace("\r", "\n")

    @property
    def allowance(self) -> Allowance:
        """How far what has been read from `stream` may still expand."""
        if self._gunzipped:
            return self._allowance.inside(self._gunzipped.compressed, self._gunzipped.drawn)
        return self._allowance

    @property
    def _codec(self) -> str:
        return codec_for(self.head, self.encoding)

    def blocks_without_mark(self) -> Iterator[bytes]:
        """The bytes of a format that builds on ASCII. If it was saved as UTF-16, they are UTF-8."""
        if codec_marked(self.head) in ("utf-16-le", "utf-16-be"):
            yield from map(str.encode, self.pieces())
            return
        if self.head.startswith(BOM_UTF8):
            self.stream.read(len(BOM_UTF8))
        is_old_mac = b"\n" not in self.head and self.head.count(b"\r") > 1
        while data := self.stream.read1(1 << 20):
            yield data.replace(b"\r", b"\n") if is_old_mac else data

    def declare(self, codec: str | None) -> None:
        """Take the encoding that the file itself names over the one that was given for all."""
        # A label that can be read as ASCII is not in UTF-16, whatever it says.
        if codec and not codec.startswith("utf"):
            self.encoding = codec
            self.opening = self.start(_OPENING)

    def numbered_lines(self) -> Iterator[tuple[int, str]]:
        """Each line as it arrives, with its number, ending in a plain newline.

        A long run of blank lines may come as one.
        """
        number, length, start = 1, 0, list[str]()
        for piece in self.pieces():
            whole, end, rest = piece.rpartition("\n")
            if end:
                whole = "".join([*start, whole])
                if len(whole) >= LONGEST_DOCUMENT:
                    raise too_long(f"{self.name}, line {number}")
                start, length = [], 0
                lines = whole.split("\n")
                if len(lines) * 4 < len(whole) or len(lines) < 100:
                    for line in lines:
                        yield number, line.removeprefix("\ufeff") + "\n"
                        number += 1
                else:
                    for line in _LINE_OR_BLANK_LINES.findall(whole + "\n"):
                        yield number, line.removeprefix("\ufeff")
                        number += line.count("\n")
            start.append(rest)
            if (length := length + len(rest)) >= LONGEST_DOCUMENT:
                raise too_long(f"{self.name}, line {number}")
        if length:
            yield number, "".join(start).removeprefix("\ufeff")

    def text(self) -> str:
        """All of a file that is one document."""
        pieces, length = [], 0
        for piece in self.pieces():
            pieces.append(piece)
            if (length := length + len(piece)) > LONGEST_DOCUMENT:
                raise too_long(self.name)
        return "".join(pieces)

    def pieces(self) -> Iterator[str]:
        """The text as it arrives, without a byte-order mark, and with plain newlines."""
        codec = self._codec
        decoder, newlines = _decoder(codec), io.IncrementalNewlineDecoder(None, True)
        line, data, is_first = 1, b"start", True
        # Until the first letter past ASCII, a file that looks like UTF-8 may be in `encoding`.
        other = self.encoding if codec == "utf-8" else None
        while data:
            data = self.stream.read1(_BUFFER)
            unread = decoder.getstate()[0] + data if other else b""
            if not unread.isascii():
                codec = codec_for(unread, other, is_whole=not data)
                if codec != "utf-8":
                    decoder, data, other = _decoder(codec), unread, None
            try:
                piece = newlines.decode(decoder.decode(data, not data), not data)
            except UnicodeDecodeError as error:
                before = error.object[: error.start].decode(codec, "replace")
                raise self._undecodable(codec, line + before.count("\n")) from error
            except UnicodeError as error:
                raise self._undecodable(codec, line) from error
            other = other if piece.isascii() else None
            if (at := piece.find("\0")) >= 0:
                line += piece.count("\n", 0, at)
                raise InputError(
                    f"{self.name}, line {line} has a NUL character, which text does not: "
                    "remove it, or name the file's encoding, as in --encoding utf-16-le"
                )
            if piece:
                yield piece.removeprefix("\ufeff") if is_first else piece
                line, is_first = line + piece.count("\n"), False

    def seekable(self) -> BinaryIO:
        """The bytes from their start, for a library that jumps about in them."""
        if not self.stream.seekable():
            self.stream = in_memory(self.stream.read())
        self.stream.seek(0)
        return self.stream

    def archive(self) -> tuple[zipfile.ZipFile, Allowance]:
        """A zip archive that keeps to the limit on expansion, and its members' allowance."""
        stream = self.seekable()
        archive = zipfile.ZipFile(stream)
        sizes = stream.seek(0, os.SEEK_END), sum(part.file_size for part in archive.infolist())
        self.allowance.check(self.name, *sizes)
        return archive, self.allowance.inside(*sizes)

    @contextmanager
    def parsed_as(self, kind: str) -> Iterator[None]:
        """Reports whatever a format's library raises on a damaged file as bad input."""
        try:
            with read_errors(self.name) if self._gunzipped else nullcontext():
                yield
        except GistdexError:
            raise
        except Exception as error:
            if not self.head:
                raise InputError(f"{self.name} is empty: save or export it again") from error
            reason = " ".join(str(error).split())[:200] or type(error).__name__
            raise InputError(
                f"{self.name} cannot be read as {kind} ({reason}): "
                "it may be damaged or have a password, so open it and save it again without one"
            ) from error

    def _undecodable(self, codec: str, line: int) -> InputError:
        return InputError(
            f"{self.name}, line {line}: this is not {'UTF-8' if codec == 'utf-8' else codec} text; "
            "name the file's encoding, as in --encoding cp1252 or --encoding utf-16"
        )


@contextmanager
def open_input(
    path: FilePath, encoding: str | None = None, name: str | None = None
) -> Iterator[InputFile]:
    """Opens a path, or standard input for ``-``. Messages call it `name`, or else by its path."""
    name = name or ("standard input" if path == STANDARD_INPUT else os.fspath(path))
    with read_errors(name), ExitStack() as stack:
        stream: Any
        if path == STANDARD_INPUT:
            stream = io.BufferedReader(_Tap(sys.stdin.buffer), _BUFFER)
            size = 0 if sys.stdin.buffer.seekable() else None
        else:
            stream = stack.enter_context(open(path, "rb", _BUFFER))  # noqa: PTH123
            status = os.fstat(stream.fileno())
            size = status.st_size if stat.S_ISREG(status.st_mode) else None
        yield InputFile(name, stream, encoding, size)


@contextmanager
def open_bytes(
    content: bytes, encoding: str | None, name: str, allowance: Allowance
) -> Iterator[InputFile]:
    """Opens a file that is in memory, such as an attachment."""
    with read_errors(name):
        yield InputFile(name, in_memory(content), encoding, len(content), allowance)


@contextmanager
def open_member(
    archive: zipfile.ZipFile,
    member: zipfile.ZipInfo,
    encoding: str | None,
    name: str,
    allowance: Allowance,
) -> Iterator[InputFile]:
    """Opens a member of a zip archive. It is expanded as it is read."""
    with read_errors(name):
        try:
            stream = _opened_member(archive, member)
        except (RuntimeError, ValueError) as error:
            reason = "it has a password" if member.flag_bits & 1 else error
            raise InputError(f"{name} cannot be read ({reason}): unpack it first") from error
        with stream:
            buffered: io.BufferedReader = io.BufferedReader(_Tap(stream), _BUFFER)
            yield InputFile(name, buffered, encoding, member.file_size, allowance)


def in_memory(content: bytes) -> io.BufferedReader:
    return io.BufferedReader(io.BytesIO(content), _BUFFER)


def suffix_of(name: str) -> str:
    """A file's suffix in lower case, and without the ``.gz`` that any file may have."""
    return os.path.splitext(name.lower().removesuffix(".gz"))[1].rstrip(".")  # noqa: PTH122


def unzipped(archive: zipfile.ZipFile, member: str | zipfile.ZipInfo) -> bytes:
    """A member's bytes, and no more than the archive says that it has."""
    info = archive.getinfo(member) if isinstance(member, str) else member
    with _opened_member(archive, info) as stream:
        return stream.read(info.file_size)


def _opened_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # Python expands the other methods without a bound.
        raise ValueError("it is not compressed by the usual method, deflate")
    return archive.open(member)


def too_long(place: str) -> InputError:
    return InputError(
        f"{place} is over the limit of {LONGEST_DOCUMENT:,} characters for a document: split it"
    )


@contextmanager
def read_errors(name: str) -> Iterator[None]:
    """Reports a failure of the disk or of decompression as bad input."""
    try:
        yield
    except _DAMAGE as error:
        raise InputError(f"{name} is damaged or cut short ({error}): copy it again") from error
    except OSError as error:
        raise InputError(f"cannot read {name} ({error.strerror}): check the path") from error


class _Tap(io.RawIOBase):
    """Counts the bytes drawn from a stream. It never waits for more, and never closes it."""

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
    def __init__(self, name: str, stream: io.BufferedReader, allowance: Allowance) -> None:
        self._name, self._allowance = name, allowance
        self._compressed = _Tap(stream)
        super().__init__(igzip.open(self._compressed))  # three times as quick as zlib

    @property
    def compressed(self) -> int:
        return self._compressed.drawn

    def readinto(self, buffer: Any) -> int:
        self._allowance.check(self._name, self.compressed, self.drawn)
        return super().readinto(buffer)


# Python's codecs, by the other names that they go by


def codec_for(content: bytes, encoding: str | None, *, is_whole: bool = False) -> str:
    """The codec of a text that starts so. `encoding` is only for one that is not UTF-8."""
    named = codec_named(encoding or "utf-8")
    if marked := codec_marked(content):
        # The mark of UTF-32 starts with that of UTF-16.
        return named if named.startswith("utf-32") and b"\0\0" in content[:4] else marked
    try:
        codecs.utf_8_decode(content if encoding else b"", "strict", is_whole)
    except UnicodeDecodeError:
        return named
    return named if encoding and _ONLY_LIKE_UTF8.search(content) else "utf-8"


def _decoder(codec: str) -> codecs.IncrementalDecoder:
    return codecs.getincrementaldecoder(codec)()


def codec_named(encoding: str) -> str:
    """Python's codec for the name that a user gives."""
    try:
        "".encode(encoding)  # unlike a look-up, this turns down codecs that are not for text
    except (LookupError, ValueError) as error:
        raise UsageError(
            f"unknown encoding {encoding!r}: use a name such as utf-8, utf-16, cp1252 or shift_jis"
        ) from error
    return codecs.lookup(encoding).name


def codec_labelled(label: str) -> str | None:
    """The codec that browsers use for a page's or a message's label. None if it is unknown."""
    encoding = webencodings.lookup(label.encode("ascii", "replace").decode())
    if encoding is None or encoding.name in ("replacement", "x-user-defined"):
        return None
    # The standard decodes GBK as its superset, and webencodings does not.
    return "gb18030" if encoding.name == "gbk" else encoding.codec_info.name


def codec_marked(head: bytes) -> str | None:
    """The codec of the byte-order mark that a file starts with, if it has one."""
    return _MARKS.get(head[:3]) or _MARKS.get(head[:2])
