"""Benchmarks of gistdex beside its peers. Run each as ``python -m benchmarks.NAME``."""
