"""What the user did to a document, which is stored apart from what its source says.

A document's annotations are a JSON object, with any of these keys:

    update          what `update` set, as an `Update`
    labels, fields  what `label` set, which lies over that
    first_indexed   when the document was first added, in seconds since 1970
    replaces        the digest of the source's version, if `add` has put another in its place
    derived         `Document.derived`, which is kept here since the digest does not cover it
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypedDict

from gistdex.document import Document, joined

Annotations = dict[str, Any]
Description = tuple[tuple[str, ...], dict[str, Any]]
"""A document's labels and fields."""
_AUTOMATIC = "first_indexed", "derived"


class Update(TypedDict, total=False):
    """New values for parts of a document."""

    title: str
    texts: dict[str, str]
    """The new texts, by the names of their columns."""
    labels: list[str]
    fields: dict[str, Any]
    """None removes a field."""


def has_work(annotations: Annotations) -> bool:
    """Whether the user has labelled, updated or replaced the document."""
    return any(value != {} for key, value in annotations.items() if key not in _AUTOMATIC)


def without(annotations: Annotations, *keys: str) -> Annotations:
    return {key: value for key, value in annotations.items() if key not in keys}


def is_alike(one: Annotations, other: Annotations) -> bool:
    """Whether they are equal, but for what describes the documents' files."""
    return without(one, "derived") == without(other, "derived")


def annotated(document: Document, annotations: Annotations) -> Document:
    """The document as users see it."""
    if update := annotations.get("update"):
        document = updated(document, update)
    if "labels" in annotations or "fields" in annotations:
        labels, fields = labelled((document.labels, document.fields), annotations)
        document = replace(document, labels=labels, fields=fields)
    if document.derived:
        derived = not_overridden(document.derived, document.fields)
        document = replace(document, fields=document.fields | derived, derived=derived)
    return document


def not_overridden(derived: dict[str, Any], fields: Mapping[str, Any]) -> dict[str, Any]:
    """A document's own field wins over a derived one of that name, in any letter case."""
    own = set(map(str.casefold, fields))
    return {name: value for name, value in derived.items() if name.casefold() not in own}


def labelled(description: Description, annotations: Annotations) -> Description:
    labels, fields = description
    return tuple(annotations.get("labels", labels)), fields | annotations.get("fields", {})


def updated(document: Document, update: Update) -> Document:
    labels, fields = updated_description((document.labels, document.fields), update)
    title = update.get("title", document.title)
    document = replace(document, title=title, labels=labels, fields=fields)
    return _with_texts(document, update["texts"]) if update.get("texts") else document


def updated_description(description: Description, update: Update) -> Description:
    labels, fields = description
    changes = update.get("fields", {})
    kept = {n: v for n, v in (fields | changes).items() if v is not None or n not in changes}
    return tuple(update.get("labels", labels)), kept


def merged(document: Document, earlier: Update, later: Update) -> Update:
    """One update that does what both do to the document. What changes nothing is left out of it."""
    both: dict[str, Any] = {**earlier, **later}
    fields = earlier.get("fields", {}) | later.get("fields", {})
    both["fields"] = {n: value for n, value in fields.items() if value != document.fields.get(n)}
    if "texts" in later and _are_parts(later["texts"], updated(document, earlier)):
        both["texts"] = earlier.get("texts", {}) | later["texts"]
    update: Any = {}
    for key, value in both.items():
        alone: Any = {key: value}
        if updated(document, alone) != document:
            update[key] = value
    return update


def _are_parts(texts: Mapping[str, str], document: Document) -> bool:
    return {*map(str.casefold, texts)} <= {*map(str.casefold, document.parts)}


def _with_texts(document: Document, texts: Mapping[str, str]) -> Document:
    """A text that was joined from several columns keeps those that are not given."""
    names = {name.casefold(): name for name in document.parts}
    texts = {names.get(name.casefold(), name): text for name, text in texts.items()}
    if _are_parts(texts, document):
        texts = {name: document.text[a:b] for name, (a, b) in document.parts.items()} | texts
    text, parts = joined(texts)
    if text == document.text:
        return document
    return replace(document, text=text, parts=parts if len(parts) > 1 else {}, sections=())
