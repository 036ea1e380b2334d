"""Synonyms in Solr's format.

couch, sofa, settee          each also finds the others
tele, telly => television    those on the left are replaced
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from gistdex._util.files import FilePath
from gistdex.errors import InputError
from gistdex.formats.opening import open_input
from gistdex.query.rules import Rule, Terms
from gistdex.text.analyzer import Analyzer

_PART = re.compile(r"\\.|=>|.")


def read_synonyms(path: FilePath, encoding: str | None = None) -> str:
    """The file's rules, a line each, once they are known to parse."""
    with open_input(path, encoding) as file:
        return _checked(file.text(), file.name)


@lru_cache(8)
def _checked(text: str, name: str) -> str:
    rules = []
    for number, line in enumerate(text.split("\n"), 1):
        if (line := " ".join(line.split())) and not line.startswith("#"):
            sides = list(_sides(line))
            if len(sides) > 2 or not all(sides):
                raise InputError(
                    f"{name}, line {number}: write 'a, b, c' or 'a, b => c', not {line[:60]!r}"
                )
            rules.append(line)
    return "\n".join(rules)


@lru_cache(8)
def synonym_rules(text: str, analyzer: Analyzer) -> tuple[dict[Terms, Rule], int]:
    """The rules by the terms that set them off, and the most terms in such a key."""
    targets: dict[Terms, dict[Terms, str]] = {}
    for sides in map(list, map(_sides, text.splitlines())):
        analysed = {tuple(analyzer.terms(words)): words for words in sides[-1]}
        for source in sides[0]:
            targets.setdefault(tuple(analyzer.terms(source)), {}).update(analysed)
    rules = {
        key: Rule("synonym" if key in found else "replacement", others)
        for key, found in targets.items()
        if key and (others := {terms: found[terms] for terms in found if terms and terms != key})
    }
    return rules, max(map(len, rules), default=0)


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
