"""From text to segments, and from plans to hits: all loops over tokens, postings and codes.

Python decides, once for each distinct word and once for each query. The engine knows no language,
and opens no file: it reads the memory that it is given. `docs/architecture.md` is its guide.
"""

from gistdex.engine import _engine

Builder = _engine.Builder
Candidates = _engine.Candidates
Deletions = _engine.Deletions
Families = _engine.Families
File = _engine.File
Fusion = _engine.Fusion
Marker = _engine.Marker
Mask = _engine.Mask
QueryModel = _engine.QueryModel
Reader = _engine.Reader
Segment = _engine.Segment
Turn = _engine.Turn
Vectors = _engine.Vectors
Weights = _engine.Weights
fine_vectors = _engine.fine_vectors
grouped = _engine.grouped
is_near = _engine.is_near
leave_turn = _engine.leave_turn
most_places = _engine.most_places
pack = _engine.pack
summed_rows = _engine.summed_rows
trimmed = _engine.trimmed
