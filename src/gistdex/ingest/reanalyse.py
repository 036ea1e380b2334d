"""Choosing the language and the searched fields, and analysing documents again when they change."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from gistdex._util.progress import Progress, notices
from gistdex.document import Document
from gistdex.formats.reader import Sourced
from gistdex.store.reader import Reader
from gistdex.store.rebuild import rebuild
from gistdex.store.settings import Settings, analysis_settings
from gistdex.store.store import Store
from gistdex.text.analyzer import Analyzer
from gistdex.text.fields import SearchedFields
from gistdex.text.languages import guess_language, language_named
from gistdex.text.stemming import stemmer_version

LANGUAGE_SAMPLE = 200
_FEW_DOCUMENTS, _GROWTH = 20, 1.5


def chosen_settings(
    settings: Settings,
    language: str | None,
    search: str | Sequence[str] | None,
    *,
    upgrade: bool = False,
) -> dict[str, Any]:
    """The changes to `settings` that these choices make. What is not given stays as it is."""
    changes: dict[str, Any] = {}
    if search is not None:
        changes["searched_fields"] = dict(SearchedFields.parse(search).weights)
    if language:
        changes |= {"language": language_named(language), "language_guessed_from": None}
    wanted = replace(settings, **changes)
    has_other_stems = wanted.language != settings.language
    if wanted.language and (has_other_stems or upgrade):
        changes |= analysis_settings(Analyzer(wanted.language, fields=wanted.fields()))
        has_other_stems |= settings.stemmer_version != stemmer_version()
    if has_other_stems and settings.learned_from:
        changes["learned_from"] = 0  # The model knows the old stems, so learning is due.
    return {name: value for name, value in changes.items() if getattr(settings, name) != value}


def first_guess(settings: Settings, sample: Sequence[Sourced], told: set[str]) -> dict[str, Any]:
    """The changes to the settings of an index that has no language yet."""
    if not sample:
        return {}
    language = _language_of(sourced.document for sourced in sample)
    if (topic := f"language {language}") not in told:
        told.add(topic)
        notices.info("language: %s (a guess; --language sets it)", language, extra={"topic": topic})
    return chosen_settings(settings, language, None) | {"language_guessed_from": len(sample)}


def guessed_again(reader: Reader) -> dict[str, Any]:
    """The changes to the settings, once the collection has outgrown the sample of its guess."""
    settings, documents = reader.settings, reader.totals.documents
    before = settings.language_guessed_from
    if before is None or documents <= (before if before < _FEW_DOCUMENTS else before * _GROWTH):
        return {}
    sample = reader.fetch([one.row for one in reader.select(None, limit=LANGUAGE_SAMPLE)])
    language = _language_of(one.document for one in sample)
    if {*language.split(",")} <= {*str(settings.language).split(",")}:
        return {"language_guessed_from": documents}
    notices.info("language: %s (a new guess; --language sets it)", language)
    return chosen_settings(settings, language, None) | {"language_guessed_from": documents}


def _language_of(sample: Iterable[Document]) -> str:
    return guess_language(f"{document.title} {document.text[:1000]}" for document in sample)


def change_analysis(store: Store, changes: Mapping[str, Any], progress: Progress) -> None:
    """Store the settings. If documents would get other terms, all is derived again with them."""
    with store.write() as batch:
        analyzer = replace(batch.settings, **changes).analyzer()
        if not batch.state.documents or analyzer.fingerprint == batch.analyzer.fingerprint:
            batch.update_settings(**changes)
            return
    rebuild(store, progress, changes)
