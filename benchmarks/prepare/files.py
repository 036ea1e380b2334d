"""Reading a download's members, and writing the layout's files."""

import gzip
import io
import json
import tarfile
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath

Judgement = tuple[str, str, int]


def members(download: Path, *patterns: str) -> Iterator[tuple[PurePosixPath, bytes]]:
    """The files of a folder, zip or tar archive whose paths end as one of the patterns does."""

    def wanted(name: str) -> bool:
        return any(map(PurePosixPath(name).match, patterns))

    if download.is_dir():
        for path in sorted(download.rglob("*")):
            if path.is_file() and wanted(name := path.relative_to(download).as_posix()):
                yield PurePosixPath(name), path.read_bytes()
    elif download.suffix == ".zip":
        with zipfile.ZipFile(download) as zipped:
            for entry in zipped.infolist():
                if not entry.is_dir() and wanted(entry.filename):
                    yield PurePosixPath(entry.filename), zipped.read(entry)
    else:
        with tarfile.open(download) as tarred:
            for member in tarred:
                if member.isfile() and wanted(member.name):
                    yield PurePosixPath(member.name), tarred.extractfile(member).read()


def member(download: Path, pattern: str) -> bytes:
    for _, content in members(download, pattern):
        return content
    raise SystemExit(f"{download} holds no {pattern}: download it again")


def write_records(path: Path, records: Iterable[Mapping]) -> None:
    with (gzip.open if path.suffix == ".gz" else open)(path, "wt", encoding="utf-8") as lines:
        lines.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def write_queries(folder: Path, queries: Mapping[str, str]) -> None:
    records = ({"_id": id, "text": text} for id, text in queries.items())
    write_records(folder / "queries.jsonl", records)


def write_table(path: Path, last_column: str, rows: Iterable[tuple]) -> None:
    """Judgements, or anything else that is said of a query and a document."""
    path.parent.mkdir(exist_ok=True)
    lines = (
        "\t".join(map(str, row)) + "\n" for row in [("query-id", "corpus-id", last_column), *rows]
    )
    path.write_text("".join(lines), encoding="utf-8")


def write_archive(path: Path, files: Mapping[str, bytes]) -> None:
    with tarfile.open(path, "w:xz", preset=1) as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))


def one_line(text: str) -> str:
    return " ".join(text.split())
