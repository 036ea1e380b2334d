"""Labelling the rest of a collection from the documents that have labels."""
