"""What a call did to an index's documents."""

from collections import Counter
from dataclasses import dataclass, field

from gistdex.formats.options import BLANK_PAGE, BLANK_PICTURE
from gistdex.ingest.folders import PassedOver


@dataclass
class Changes:
    """What a call did, in documents.

    Attributes:
        added: How many documents were new.
        replaced: How many had changed.
        unchanged: How many were as they were.
        skipped: How many `problems` there were.
        pruned: How many had gone from their source, and were erased by `prune`.
        problems: A message for each source, file or row that could not be read.
        overwritten: For each other source, how many of its documents were taken over by `replace`.
        passed_over: The name of each file or folder that was left out on purpose, and the reason.
        moved: How many got another id, because their file was renamed, and kept their labels.
        set_aside: How many left search because their file has gone. They come back with it.
    """

    added: int = 0
    replaced: int = 0
    unchanged: int = 0
    skipped: int = 0
    pruned: int = 0
    problems: list[str] = field(default_factory=list)
    overwritten: dict[str, int] = field(default_factory=dict)
    passed_over: list[PassedOver] = field(default_factory=list)
    moved: int = 0
    set_aside: int = 0

    @property
    def counts(self) -> dict[str, int]:
        return {name: value for name, value in vars(self).items() if isinstance(value, int)}

    @property
    def without_text(self) -> dict[str, int]:
        """How many "pages" and "pictures" have no text, as scans do. `passed_over` names each."""
        reasons = [reason for _, reason in self.passed_over]
        return {"pages": reasons.count(BLANK_PAGE), "pictures": reasons.count(BLANK_PICTURE)}


def combined(one: Changes, other: Changes) -> Changes:
    """The changes of two parts of one call."""
    overwritten = dict(Counter(one.overwritten) + Counter(other.overwritten))
    sums = {n: v + getattr(other, n) for n, v in vars(one).items() if n != "overwritten"}
    return Changes(**sums, overwritten=overwritten)
