"""Synonyms in Solr's format.

couch, sofa, settee          each also finds the others
tele, telly => television    those on the left are replaced
"""

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from gistdex.errors import InputError
from gistdex.retrieval.alteration.rules import Rule, Terms
from gistdex.text.analyzer import Analyzer

_PART = re.compile(r"\\.|=>|.")


def read_synonyms(path: str | os.PathLike[str]) -> str:
    """The file's text, once it is known to parse."""
    try:
        text = Path(path).read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}: check the synonyms file's path") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8: save the synonyms in that encoding") from error
    _lines(text, str(path))
    return text


@lru_cache(8)
def synonym_rules(text: str, analyzer: Analyzer) -> tuple[dict[Terms, Rule], int]:
    """The rules by the terms that set them off, and the most terms in such a key."""
    targets: dict[Terms, dict[Terms, str]] = {}
    for sources, outcomes in _lines(text, "the synonyms"):
        analysed = {tuple(analyzer.terms(words)): words for words in outcomes}
        for source in sources:
            targets.setdefault(tuple(analyzer.terms(source)), {}).update(analysed)
    rules = {
        key: Rule("synonym" if key in found else "replacement", others)
        for key, found in targets.items()
        if key and (others := {terms: found[terms] for terms in found if terms and terms != key})
    }
    return rules, max(map(len, rules), default=0)


@lru_cache(8)
def _lines(text: str, name: str) -> list[tuple[list[str], list[str]]]:
    lines = []
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if line and not line.startswith("#"):
            sides = list(_sides(line))
            if len(sides) > 2 or not all(sides):
                raise InputError(
                    f"{name}, line {number}: write 'a, b, c' or 'a, b => c', not {line[:60]!r}"
                )
            lines.append((sides[0], sides[-1]))
    return lines


def _sides(line: str) -> Iterator[list[str]]:
    """A backslash takes away the meaning of the next character."""
    side = [""]
    for part in [*_PART.findall(line), "=>"]:
        if part == "=>":
            yield list(filter(None, map(str.strip, side)))
            side = [""]
        elif part == ",":
            side.append("")
        else:
            side[-1] += part[-1]
