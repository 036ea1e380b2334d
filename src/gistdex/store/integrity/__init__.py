"""Checking an index, and rebuilding what is derived."""
