"""Parsing queries and filters."""
