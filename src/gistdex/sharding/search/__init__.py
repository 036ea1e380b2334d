"""Scattering a search over the shards, and merging their answers."""
