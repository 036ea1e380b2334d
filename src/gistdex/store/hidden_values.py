"""Telling the user when a source's new value is hidden by one that `label` set."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from gistdex.document import Document
from gistdex.progress import notices
from gistdex.store.sqlite.documents import Rows


class HiddenValues:
    """Gathers the cases of one write, so that each field gets one notice."""

    def __init__(self) -> None:
        self._counts: Counter[str | None] = Counter()
        self._examples: dict[str | None, str] = {}

    def note(self, rows: Rows, old_rows: np.ndarray, replacements: Sequence[Document]) -> None:
        for row, given, new in zip(old_rows, rows.annotations(old_rows), replacements, strict=True):
            if "labels" not in given and not given.get("fields"):
                continue
            ((old_labels, old_fields),) = rows.source_labels_and_fields(np.array([row]))
            cases = [
                (name, shown, old_fields.get(name), new.fields.get(name))
                for name, shown in given.get("fields", {}).items()
            ]
            if "labels" in given:
                cases.append((None, given["labels"], list(old_labels), list(new.labels)))
            for name, shown, old, value in cases:
                if value not in (shown, old, None, []):
                    self._counts[name] += 1
                    self._examples.setdefault(name, f"{new.id!r} shows {shown!r}, not {value!r}")

    def report(self) -> None:
        for name, count in self._counts.items():
            notices.warning(
                "what gistdex label set hides the source's new %s (%s%s): to take the source's, "
                "run gistdex label%s with the id and an empty value",
                name or "labels",
                self._examples[name],
                f"; {count - 1:,} more" if count > 1 else "",
                f" --field {name}" if name else "",
                extra={"topic": f"hidden {name}"},
            )
