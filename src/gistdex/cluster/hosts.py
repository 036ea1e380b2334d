"""Making an index safe for workers that are on other machines."""

from collections.abc import Iterable
from contextlib import closing

import psutil
from distributed.comm.addressing import get_address_host

from gistdex._util.progress import notices
from gistdex.store.layout import Layout
from gistdex.store.sqlite.journal import prepare_for_many_machines, suits_many_machines
from gistdex.store.store import Store


def prepare_for_workers(workers: Iterable[str], root: Store, layout: Layout) -> None:
    """Call it before these workers are given a task. The root is last, so it speaks for all."""
    if set(map(get_address_host, workers)) <= own_addresses() or suits_many_machines(root):
        return
    for number in layout.numbers:
        with closing(layout.open(number)) as shard:
            prepare_for_many_machines(shard)
    prepare_for_many_machines(root)
    notices.info(
        "some workers are on other machines, so %s now shares its files by locks: "
        "searches will wait while a shard is written",
        root.folder,
    )


def own_addresses() -> set[str]:
    return {one.address for interface in psutil.net_if_addrs().values() for one in interface}
