"""Which worker is each shard's home."""

import hashlib
import math
from collections import Counter
from functools import lru_cache


@lru_cache(maxsize=8)
def homes(shards: int, workers: frozenset[str]) -> list[str]:
    """Rendezvous hashing with bounded loads: a shard takes the first of its choices that has room.

    Every client finds the same homes, and when one of many workers goes, most shards stay where
    their codes are already in memory.
    """
    room, loads, found = math.ceil(shards / len(workers)), Counter[str](), []
    for number in range(shards):
        free = (worker for worker in workers if loads[worker] < room)
        _, home = min((hashlib.sha1(f"{number} {w}".encode()).digest(), w) for w in free)
        loads[home] += 1
        found.append(home)
    return found
