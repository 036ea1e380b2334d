"""Telling the user when a source's new value is hidden by one that they set themselves."""

from collections import Counter
from typing import Any

from gistdex._util.progress import notices
from gistdex.document import Document
from gistdex.store.annotations import Annotations, annotated


class HiddenValues:
    """Gathers the cases of one write, so that each field gets one notice."""

    def __init__(self) -> None:
        self._counts: Counter[tuple[str, str]] = Counter()
        self._examples: dict[tuple[str, str], str] = {}

    def note(self, old: Document, new: Document, annotations: Annotations) -> None:
        """`old` and `new` are what the source said, and what it says now."""
        before, shown = _values(old), _values(annotated(new, annotations))
        for name, value in _values(new).items():
            if value not in (shown.get(name), before.get(name), None, []):
                if name == "labels":
                    remedy = _LABEL.format("") if "labels" in annotations else _UPDATE
                else:
                    is_label = name in annotations.get("fields", {})
                    remedy = _LABEL.format(f" --field {name}") if is_label else _UPDATE
                self._counts[name, remedy] += 1
                example = f"{new.id!r} shows {shown.get(name)!r:.60}, not {value!r:.60}"
                self._examples.setdefault((name, remedy), example)

    def report(self) -> None:
        for (name, remedy), count in self._counts.items():
            notices.warning(
                "what was set by hand hides the source's new %s (%s%s): to take the source's, %s",
                name,
                self._examples[name, remedy],
                f"; {count - 1:,} more" if count > 1 else "",
                remedy,
                extra={"topic": f"hidden {name}"},
            )


_LABEL = "run gistdex label{} with the id and an empty value"
_UPDATE = "run gistdex update with that value"


def _values(document: Document) -> dict[str, Any]:
    own = {"title": document.title, "text": document.text, "labels": list(document.labels)}
    return own | document.fields
