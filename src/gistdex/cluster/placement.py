"""Which worker serves each shard."""

import hashlib
import math
from collections import Counter
from functools import lru_cache


@lru_cache(maxsize=8)
def assign_workers(shards: int, workers: frozenset[str]) -> list[str]:
    """Rendezvous hashing with bounded loads: a shard takes the first of its choices that has room.

    Every client finds the same workers, and when one of many workers goes, most shards stay where
    their codes are already in memory.
    """
    room, loads, found = math.ceil(shards / len(workers)), Counter[str](), []
    for number in range(shards):
        free = (worker for worker in workers if loads[worker] < room)
        _, chosen = min((hashlib.sha1(f"{number} {w}".encode()).digest(), w) for w in free)
        loads[chosen] += 1
        found.append(chosen)
    return found
