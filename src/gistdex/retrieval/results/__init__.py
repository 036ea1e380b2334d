"""Hits, with their snippets and facets."""
