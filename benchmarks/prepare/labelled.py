"""The labelled collections, each with its usual split into train and test."""

import html
import re
from collections import defaultdict
from pathlib import Path

from benchmarks.prepare.files import members, one_line, write_records


def newsgroups(download: Path, folder: Path) -> None:
    """Of the headers only the subject is kept, since the others give the group away."""
    for split in "train", "test":
        records = []
        for path, content in members(download, f"20news-bydate-{split}/*/*"):
            head, _, body = content.decode("latin-1").partition("\n\n")
            subject = re.search(r"(?m)^Subject:(.*)", head)
            group = path.parent.name
            records.append(
                _record(f"{group}/{path.name}", subject[1] if subject else "", body, [group])
            )
        write_records(folder / f"{split}.jsonl.gz", records)


def reuters(download: Path, folder: Path) -> None:
    """The ModApte split, with the topics that have a story on each side of it."""
    splits = defaultdict(list)
    for _, content in members(download, "reut2-*.sgm"):
        for head, story in re.findall(
            r"(?s)<REUTERS (.*?)>(.*?)</REUTERS>", content.decode("latin-1")
        ):
            about = dict(re.findall(r'(\w+)="(.*?)"', head))
            if about["TOPICS"] == "YES":
                topics = re.findall(r"<D>(.*?)</D>", _element("TOPICS", story))
                title = _element("TITLE", story)
                body = _element("BODY", story) if title else _element("TEXT", story)
                body = re.sub(r"(?i)\s*reuter\s*$", "", re.sub(r"&#[23];", "", body))
                record = _record(about["NEWID"], html.unescape(title), html.unescape(body), topics)
                splits[about["LEWISSPLIT"].lower()].append(record)
    train, test = ({t for r in splits[split] for t in r["labels"]} for split in ("train", "test"))
    for split in "train", "test":
        kept = (r | {"labels": sorted(train & test & {*r["labels"]})} for r in splits[split])
        write_records(folder / f"{split}.jsonl.gz", (r for r in kept if r["labels"]))


def ohsumed(download: Path, folder: Path) -> None:
    """An abstract lies in the folder of each of its classes, and its first line is its title."""
    for split, name in ("train", "training"), ("test", "test"):
        records: dict[str, dict] = {}
        for path, content in members(download, f"{name}/*/*"):
            title, _, text = content.decode("latin-1").partition("\n")
            record = records.setdefault(path.name, _record(path.name, title, one_line(text), []))
            record["labels"] = sorted([*record["labels"], path.parent.name])
        write_records(folder / f"{split}.jsonl.gz", (records[id] for id in sorted(records)))


def _element(name: str, story: str) -> str:
    found = re.search(rf"(?s)<{name}\b[^>]*>(.*?)</{name}>", story)
    return found[1] if found else ""


def _record(id: str, title: str, text: str, labels: list[str]) -> dict:
    return {"_id": id, "title": one_line(title), "text": text.strip(), "labels": labels}
