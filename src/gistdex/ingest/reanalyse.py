"""Choosing the language and the searched fields, and analysing documents again when they change."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from gistdex.document import Document
from gistdex.formats.reader import Sourced
from gistdex.progress import Progress, notices
from gistdex.store.integrity.rebuild import rebuild
from gistdex.store.settings import Settings, analysis_settings
from gistdex.store.store import Store
from gistdex.text.analyzer import VERSION, Analyzer
from gistdex.text.fields import SearchedFields
from gistdex.text.languages import guess_language, language_named
from gistdex.text.stemming import CHANGED_IN_VERSION_2, stemmer_version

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
    upgrade |= search is not None and settings.analysis_version != VERSION
    if wanted.language and (has_other_stems or upgrade):
        changes |= analysis_settings(Analyzer(wanted.language, fields=wanted.fields()))
        has_other_stems |= _stems_have_changed(settings)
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


def guessed_again(
    settings: Settings, documents: int, sample: Callable[[int], list[Document]]
) -> dict[str, Any]:
    """The changes to the settings, once the collection has outgrown the sample of its guess."""
    before = settings.language_guessed_from
    if before is None or documents <= (before if before < _FEW_DOCUMENTS else before * _GROWTH):
        return {}
    language = _language_of(sample(LANGUAGE_SAMPLE))
    if {*language.split(",")} <= {*str(settings.language).split(",")}:
        return {"language_guessed_from": documents}
    notices.info("language: %s (a new guess; --language sets it)", language)
    return chosen_settings(settings, language, None) | {"language_guessed_from": documents}


def _language_of(sample: Iterable[Document]) -> str:
    return guess_language(f"{document.title} {document.text[:1000]}" for document in sample)


def change_analysis(store: Store, changes: Mapping[str, Any], progress: Progress) -> None:
    """Store the settings. If documents would get other terms, all is derived again with them."""
    with store.write() as batch:
        settings = batch.settings
        if not (batch.totals.last_row and _gives_other_terms(settings, changes)):
            batch.update_settings(**changes)
            return
    rebuild(store, progress, changes)


def _gives_other_terms(settings: Settings, changes: Mapping[str, Any]) -> bool:
    old, new = (
        (s.language, s.stop_words, s.analysis_version, s.stemmer_version, s.fields().choice)
        for s in (settings, replace(settings, **changes))
    )
    return old != new


def _stems_have_changed(settings: Settings) -> bool:
    if settings.analysis_version:
        return settings.stemmer_version != stemmer_version()
    return settings.language in CHANGED_IN_VERSION_2
