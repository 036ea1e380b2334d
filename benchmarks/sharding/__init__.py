"""Sharded indexes and clusters."""
