"""The word lists are searched as they are shipped, which rests on their order and their lines."""

import json
import random

import pytest

from gistdex.query import spelling


@pytest.mark.parametrize("code", ["en", *spelling._DICTIONARIES.values()])
def test_a_list_is_searched_as_its_parsed_json_would_be(code):
    dictionary = spelling._dictionary(code)
    words = list(parsed := json.loads(dictionary))
    asked = [words[0], words[-1], *random.Random(0).sample(words, 200)]
    for word in ["", "\uffff", *asked, *(word[:-1] for word in asked), *(f"{w}q" for w in asked)]:
        assert spelling._has_key(dictionary, word.encode()) == (word in parsed)
