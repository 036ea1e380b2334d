"""From text to segments, and from plans to hits: all loops over tokens, postings and codes.

Python decides, once for each distinct word and once for each query. The engine knows no language,
and opens no file: it reads the memory that it is given. `docs/architecture.md` is its guide.
"""

from gistdex.engine._engine import (
    Builder,
    Candidates,
    Deletions,
    Families,
    File,
    Fusion,
    Marker,
    Mask,
    QueryModel,
    Reader,
    Segment,
    Vectors,
    Weights,
    fine_vectors,
    grouped,
    is_near,
    pack,
    summed_rows,
)

__all__ = [
    "Builder",
    "Candidates",
    "Deletions",
    "Families",
    "File",
    "Fusion",
    "Marker",
    "Mask",
    "QueryModel",
    "Reader",
    "Segment",
    "Vectors",
    "Weights",
    "fine_vectors",
    "grouped",
    "is_near",
    "pack",
    "summed_rows",
]
