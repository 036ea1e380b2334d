"""A standing query, as the index stores it, and a document that matched one."""

from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any, Self

from gistdex.document import storable_id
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
    documents: int = 0
    """How many the index had."""


UNCALIBRATED = Calibration("", 1, 1, 1, 0)


@dataclass(frozen=True)
class Watch:
    """A standing query."""

    name: str
    query: str = ""
    like: tuple[str, ...] = ()
    """The ids of example documents."""
    where: str | None = None
    """A filter that a match must pass."""
    added: str = ""
    """When, in ISO 8601."""
    syntax: bool = field(default=True, repr=False)
    """Whether quotes and operators in the query count."""
    example_terms: dict[str, int] = field(default_factory=dict, repr=False)
    """The examples' top TF-IDF terms, kept so that the watch outlives them."""
    chosen_threshold: float | None = field(default=None, repr=False)
    """None if the threshold is the default one, which follows the collection."""
    after_row: int = field(default=0, repr=False)
    """How many rows the index had written when the watch was added."""
    after_time: float = field(default=0, repr=False)
    """The time of the index's last commit when the watch was added."""
    calibration: Calibration = field(default=UNCALIBRATED, repr=False)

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
        shown = (
            "name",
            "query",
            "syntax",
            "like",
            "where",
            "threshold",
            "chosen_threshold",
            "would_match",
            "added",
        )
        return {key: getattr(self, key) for key in shown} | {"like": list(self.like)}

    @classmethod
    def from_entry(cls, entry: dict[str, Any]) -> Self:
        values: dict[str, Any] = entry | {"like": tuple(entry["like"])}
        return cls(calibration=Calibration(**values.pop("calibration")), **values)


@dataclass(slots=True)
class Match:
    """A document that matched a watch."""

    watch: str
    """The watch's name."""
    id: str
    score: float
    """The best document that was indexed at the time scored about 1."""
    title: str
    """Its title, or else how its text begins."""
    added: str | None = None
    """When the document was first indexed, in ISO 8601. None if it was only filtered."""

    def to_dict(self) -> dict[str, Any]:
        found = {"watch": self.watch, "id": self.id, "score": self.score, "title": self.title}
        return found | {"added": self.added} if self.added else found


@dataclass(frozen=True)
class WatchPreview:
    """What a watch would match among the indexed documents."""

    threshold: float
    default_threshold: float
    """The threshold that it would have if none were chosen."""
    would_match: int
    """How many documents reach the threshold. Above 10,000 documents, it is an estimate."""
    documents: int
    """How many the index has."""
    matches: list[Match]
    """The best ones, best first."""
    near_misses: list[Match]
    """The best of the documents that are under the threshold."""
    counts: list[tuple[float, int]]
    """Other thresholds, and how many documents would match at each."""

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {
            "matches": [match.to_dict() for match in self.matches],
            "near_misses": [match.to_dict() for match in self.near_misses],
            "counts": list(map(list, self.counts)),
        }


def stored_watches(snapshot: Snapshot) -> dict[str, Watch]:
    """The index's watches by name, oldest first."""
    return {name: Watch.from_entry(entry) for name, entry in snapshot.entries(_KIND).items()}


def stored_watch(snapshot: Snapshot, name: str) -> Watch:
    if not (entry := snapshot.entry(_KIND, storable_id(name))):
        raise NotFoundError(f"no watch has the name {name!r}: watch list shows the names")
    return Watch.from_entry(entry)


def put_watch(batch: WriteTransaction, watch: Watch) -> None:
    batch.put_entry(_KIND, watch.name, asdict(watch))


def drop_watch(batch: WriteTransaction, name: str) -> None:
    batch.remove_entries(_KIND, name)


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")
