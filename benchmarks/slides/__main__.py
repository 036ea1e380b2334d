"""python -m benchmarks.slides [PART]...  Each part prints a table and draws in docs/images."""

import sys

from threadpoolctl import threadpool_limits

from benchmarks.slides import newsgroups, ohsumed, reuters

PARTS = {
    "map": ohsumed.two_units,
    "few": newsgroups.few_labels,
    "ways": newsgroups.ways_of_using_labels,
    "union": newsgroups.on_gist,
    "objectives": reuters.objectives,
    "depth": reuters.depth,
}

with threadpool_limits(1):
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
