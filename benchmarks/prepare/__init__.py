"""Turns the public collections' usual downloads into the layout that the benchmarks read."""
