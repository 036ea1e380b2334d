"""A standing query, as the index stores it, and a document that matched one."""

from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any, Self

from gistdex.errors import NotFoundError
from gistdex.store.snapshot import Snapshot
from gistdex.store.transaction import WriteTransaction

_KIND = "watch"


@dataclass(frozen=True)
class Calibration:
    """What the indexed documents showed of a watch."""

    basis: str
    """The model and the ranking that it holds for."""
    keyword_weight: float
    best_keyword: float
    best_lift: float
    """How far the best semantic score was above an ordinary one."""
    threshold: float
    would_match: int = 0


@dataclass(frozen=True)
class Watch:
    name: str
    query: str = ""
    like: tuple[str, ...] = ()
    """The ids of example documents."""
    where: str | None = None
    added: str = ""
    """When, in ISO 8601."""
    syntax: bool = field(default=True, repr=False)
    example_terms: dict[str, int] = field(default_factory=dict, repr=False)
    """The examples' top TF-IDF terms, kept so that the watch outlives them."""
    chosen_threshold: float | None = field(default=None, repr=False)
    after_row: int = field(default=0, repr=False)
    """The index's last row when the watch was added."""
    after_time: float = field(default=0, repr=False)
    """The time of the commit that had brought that row."""
    calibration: Calibration = field(default=Calibration("", 1, 1, 1, 0), repr=False)

    @property
    def threshold(self) -> float:
        """The least score that matches. The best indexed document scores about 1.

        At 0, all that meets the watch's conditions matches.
        """
        return self.calibration.threshold

    @property
    def would_match(self) -> int:
        """How many indexed documents matched when the watch was last calibrated."""
        return self.calibration.would_match

    def to_dict(self) -> dict[str, Any]:
        shown = "name", "query", "like", "where", "threshold", "would_match", "added"
        return {key: getattr(self, key) for key in shown} | {"like": list(self.like)}

    @classmethod
    def from_entry(cls, entry: dict[str, Any]) -> Self:
        like, calibration = tuple(entry.pop("like")), Calibration(**entry.pop("calibration"))
        return cls(**entry, like=like, calibration=calibration)


@dataclass(slots=True)
class Match:
    watch: str
    id: str
    score: float
    title: str
    added: str | None = None
    """When the document was indexed, in ISO 8601. None if it was only filtered."""

    def to_dict(self) -> dict[str, Any]:
        found = {"watch": self.watch, "id": self.id, "score": self.score, "title": self.title}
        return found | {"added": self.added} if self.added else found


def stored_watches(snapshot: Snapshot) -> dict[str, Watch]:
    """By name, oldest first."""
    return {name: Watch.from_entry(entry) for name, entry in snapshot.entries(_KIND).items()}


def put_watch(batch: WriteTransaction, watch: Watch) -> None:
    batch.put_entry(_KIND, watch.name, asdict(watch))


def drop_watch(batch: WriteTransaction, name: str) -> None:
    if name not in batch.before.entries(_KIND):
        raise no_such_watch(name)
    batch.remove_entries(_KIND, name)


def no_such_watch(name: str) -> NotFoundError:
    return NotFoundError(f"no watch has the name {name!r}: watch list shows the names")


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")
