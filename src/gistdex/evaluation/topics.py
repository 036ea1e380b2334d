"""TREC topics. The older dialects leave their tags open, so they are not XML."""

import html
import re
from collections.abc import Iterator

from gistdex.errors import InputError

_TOPIC = re.compile(r"<(top|topic)(\s[^<>]*)?>(.*?)(?:</\1>|(?=<\1[\s>])|\Z)", re.S | re.I)
_FIELD = re.compile(r"<(\w[\w-]*)(?:\s[^<>]*)?>((?:[^<]|<(?![/\w]))*)")
_NUMBER = re.compile(r"""\b(?:number|id)\s*=\s*["']?([^"'\s>]+)""", re.I)
_CAPTION = re.compile(r"^(?:Number|Topic|Description):\s*", re.I)
_QUERY_FIELDS = ("title", "query", "en-title", "question", "desc", "description")


def topics_in(name: str, source: str) -> Iterator[tuple[str, str, str]]:
    """Each topic's place, number and short query: its title, as is the custom."""
    line, counted = 1, 0
    for topic in _TOPIC.finditer(source):
        line, counted = line + source.count("\n", counted, topic.start()), topic.start()
        place = f"{name}, line {line}"
        fields = {
            tag.lower(): _CAPTION.sub("", " ".join(html.unescape(text).split()))
            for tag, text in _FIELD.findall(topic[3])
        }
        attribute = _NUMBER.search(topic[2] or "")
        number = fields.get("num") or (attribute[1] if attribute else "")
        query = next(filter(None, map(fields.get, _QUERY_FIELDS)), "")
        if not number or not query:
            raise InputError(f"{place}: this topic needs a <num> and a <title>; add what it lacks")
        # The topic numbered 051 is usually judged as 51, and other tools read a run by that id.
        yield place, (number.lstrip("0") or "0") if number.isdigit() else number, query
