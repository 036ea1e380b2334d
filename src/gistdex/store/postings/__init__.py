"""Compact postings, from which BM25 finds its candidates."""
