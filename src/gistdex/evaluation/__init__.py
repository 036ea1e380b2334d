"""Queries, judgements and runs in the field's formats, and the measures taken from them."""
