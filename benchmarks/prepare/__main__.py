"""Prepares GISTDEX_DATA from a folder of downloads, and says where to get those that it lacks.

python -m benchmarks.prepare DOWNLOADS [NAME...]
python -m benchmarks.prepare CLONE --repository NAME [--commit COMMIT]

It downloads nothing itself, because several collections have terms to read first.
"""

import argparse
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.data import DATA
from benchmarks.prepare import abstracts, labelled, repositories, retrieval, working


class Collection(NamedTuple):
    folder: str
    """Where it goes, under GISTDEX_DATA."""
    download: str
    origin: str
    """The download's address or, if it has none, how to get it."""
    convert: Callable[[Path, Path], None]


_GLASGOW = "https://ir.dcs.gla.ac.uk/resources/test_collections"
_BEIR = "https://public.ukp.informatik.tu-darmstadt.de/thakur/BEIR/datasets"


def _at(address: str, folder: str, convert: Callable[[Path, Path], None]) -> Collection:
    return Collection(folder, address.rpartition("/")[2], address, convert)


def _repository(name: str, folder: str, convert: Callable[[Path, Path], None]) -> Collection:
    origin = f"the zip archive of https://github.com/{name}"
    return Collection(folder, f"{name.partition('/')[2]}.zip", origin, convert)


COLLECTIONS = [
    _at(f"{_GLASGOW}/cran/cran.tar.gz", "retrieval/cranfield", retrieval.cranfield),
    _at(f"{_GLASGOW}/cisi/cisi.tar.gz", "retrieval/cisi", retrieval.cisi),
    _at(f"{_GLASGOW}/medl/med.tar.gz", "retrieval/med", retrieval.med),
    _at(f"{_GLASGOW}/cacm/cacm.tar.gz", "retrieval/cacm", retrieval.cacm),
    _at(f"{_GLASGOW}/npl/npl.tar.gz", "retrieval/npl", retrieval.npl),
    *(
        _at(f"{_BEIR}/{name}.zip", f"retrieval/{name}", retrieval.beir)
        for name in ("scifact", "nfcorpus", "arguana")
    ),
    *(
        _repository(
            "google-deepmind/xquad", f"retrieval/xquad-{code}", partial(retrieval.xquad, code)
        )
        for code in ("en", "de", "zh", "th")
    ),
    _repository("siagholami/aws-documentation", "working/aws", working.aws),
    Collection(
        "working/postgres",
        "postgresql-doc-15",
        "Debian's package of that name, unpacked with dpkg -x",
        working.postgres,
    ),
    _repository("av9ash/gitbugs", "working/hadoop", working.hadoop),
    _at(
        "http://qwone.com/~jason/20Newsgroups/20news-bydate.tar.gz",
        "labelled/20ng",
        labelled.newsgroups,
    ),
    _at(
        "https://kdd.ics.uci.edu/databases/reuters21578/reuters21578.tar.gz",
        "labelled/reuters",
        labelled.reuters,
    ),
    _at(
        "http://disi.unitn.it/moschitti/corpora/ohsumed-first-20000-docs.tar.gz",
        "labelled/ohsumed",
        labelled.ohsumed,
    ),
    Collection(
        "scale/arxiv",
        "arxiv-metadata-oai-snapshot.json",
        "https://www.kaggle.com/datasets/Cornell-University/arxiv",
        abstracts.arxiv,
    ),
]


def prepare(collection: Collection, downloads: Path, data: Path) -> str:
    """Convert one collection unless it is there already, and say what became of it."""
    target, download = data / collection.folder, downloads / collection.download
    if target.exists():
        return "is there already"
    if not download.exists():
        return f"needs {download}, from {collection.origin}"
    draft = target.with_name(f"{target.name}.partial")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    collection.convert(download, draft)
    draft.rename(target)
    return "is ready"


def main() -> None:
    by_name = {Path(collection.folder).name: collection for collection in COLLECTIONS}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("downloads", type=Path)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(by_name)}; by default, all")
    parser.add_argument("--repository", metavar="NAME", help="make a collection of a git clone")
    parser.add_argument("--commit", help="the one whose files are searched")
    arguments = parser.parse_args()
    if name := arguments.repository:
        convert = partial(repositories.convert, commit=arguments.commit)
        by_name = {name: Collection(f"repositories/{name}", "", "git clone", convert)}
    if unknown := set(arguments.names) - by_name.keys():
        parser.error(f"no collection is called {min(unknown)}: choose from {', '.join(by_name)}")
    for name in arguments.names or by_name:
        print(f"{DATA / by_name[name].folder} {prepare(by_name[name], arguments.downloads, DATA)}")


if __name__ == "__main__":
    main()
