"""Small helpers that know nothing of search."""
