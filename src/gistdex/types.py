"""Every type that a public method takes or returns, for annotations and ``isinstance``.

Each is imported on first use, because some bring SciPy or scikit-learn with them.
"""

from typing import TYPE_CHECKING

from gistdex._util.exports import lazy_exports as _lazy_exports

if TYPE_CHECKING:
    from gistdex._util.progress import Progress as Progress
    from gistdex.document import Document as Document
    from gistdex.document import Section as Section
    from gistdex.evaluation.report import Measurement as Measurement
    from gistdex.formats.options import ReadingOptions as ReadingOptions
    from gistdex.ingest.changes import Changes as Changes
    from gistdex.ingest.folders import PassedOver as PassedOver
    from gistdex.ingest.sources import Source as Source
    from gistdex.query.options import RankingOptions as RankingOptions
    from gistdex.query.rules import Alteration as Alteration
    from gistdex.search.hits import Hit as Hit
    from gistdex.search.hits import Passage as Passage
    from gistdex.search.page import Results as Results
    from gistdex.search.snippets import Snippet as Snippet
    from gistdex.tasks.classify import Classification as Classification
    from gistdex.tasks.classify import Estimate as Estimate
    from gistdex.tasks.classify import Prediction as Prediction
    from gistdex.tasks.clusters import Cluster as Cluster
    from gistdex.tasks.clusters import Clusters as Clusters
    from gistdex.tasks.common.labels import LabelledDocument as LabelledDocument
    from gistdex.tasks.common.runs import Judgements as Judgements
    from gistdex.tasks.common.runs import Queries as Queries
    from gistdex.tasks.common.runs import Run as Run
    from gistdex.tasks.compare import Result as Result
    from gistdex.tasks.duplicates import Duplicates as Duplicates
    from gistdex.tasks.duplicates import Group as Group
    from gistdex.tasks.join import Join as Join
    from gistdex.tasks.join import Pair as Pair
    from gistdex.tasks.labelling import LabelChanges as LabelChanges
    from gistdex.tasks.labelling import Labels as Labels
    from gistdex.tasks.map.map import Map as Map
    from gistdex.tasks.map.map import Region as Region
    from gistdex.tasks.tuning.service import Tuning as Tuning
    from gistdex.tasks.watches.watch import Match as Match
    from gistdex.tasks.watches.watch import Watch as Watch
    from gistdex.tasks.watches.watch import WatchPreview as WatchPreview

_MODULES = {
    "document": ["Document", "Section"],
    "evaluation.report": ["Measurement"],
    "ingest.changes": ["Changes"],
    "_util.progress": ["Progress"],
    "query.options": ["RankingOptions"],
    "query.rules": ["Alteration"],
    "search.hits": ["Hit", "Passage"],
    "search.page": ["Results"],
    "search.snippets": ["Snippet"],
    "ingest.folders": ["PassedOver"],
    "formats.options": ["ReadingOptions"],
    "ingest.sources": ["Source"],
    "tasks.classify": ["Classification", "Estimate", "Prediction"],
    "tasks.clusters": ["Cluster", "Clusters"],
    "tasks.common.labels": ["LabelledDocument"],
    "tasks.common.runs": ["Judgements", "Queries", "Run"],
    "tasks.compare": ["Result"],
    "tasks.duplicates": ["Duplicates", "Group"],
    "tasks.join": ["Join", "Pair"],
    "tasks.labelling": ["LabelChanges", "Labels"],
    "tasks.map.map": ["Map", "Region"],
    "tasks.tuning.service": ["Tuning"],
    "tasks.watches.watch": ["Match", "Watch", "WatchPreview"],
}

__all__ = sorted(name for names in _MODULES.values() for name in names)
__getattr__ = _lazy_exports(__name__, _MODULES)


def __dir__() -> list[str]:
    return __all__
