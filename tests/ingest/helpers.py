import threading
import time
from contextlib import closing, contextmanager

import pytest


def sheet(word, ids):
    return "id,text\n" + "".join(f"{id},{word} row{id}\n" for id in ids)


def workbook(path, **sheets):
    book = pytest.importorskip("openpyxl").Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        own = book.create_sheet(title)
        for cells in [("id", "text"), *rows.items()]:
            own.append(cells)
    book.save(path)
    return path


def labelled(index):
    return {document.id: document.labels[0] for document in index if document.labels}


def texts(index):
    return {document.id: document.text for document in index}


def counts(changes):
    return {name: count for name, count in changes.counts.items() if count}


@contextmanager
def following(index, *sources, **options):
    """Follows in a thread, and gives the list of its reports."""
    stop, reports = threading.Event(), []
    with closing(index.follow(*sources, stop=stop, learn=False, **options)) as runs:
        reports.append(next(runs))
        (thread := threading.Thread(target=lambda: reports.extend(runs))).start()
        try:
            yield reports
            assert thread.is_alive()
        finally:
            stop.set()
            thread.join()


def eventually(actual, expected):
    deadline = time.monotonic() + 60
    while (latest := actual()) != expected and time.monotonic() < deadline:
        time.sleep(0.02)
    assert latest == expected
