"""The patterns for ASCII, which load and run sooner, agree with those for any script."""

from hypothesis import given, settings
from hypothesis import strategies as st

from gistdex.text import variants

TEXTS = st.text("abzsABZ019-_'.&@/,$ ", max_size=14)


@settings(max_examples=500)
@given(TEXTS)
def test_joined_forms(text):
    found = variants.joined_forms(text, dotted_thousands=True)
    assert found == variants.joined_forms(f"{text} é", dotted_thousands=True)


@settings(max_examples=500)
@given(TEXTS)
def test_parts(text):
    assert variants._ASCII_PART.findall(text) == variants._PART.findall(text)
