"""From a query's terms to their ranking: which scores take part, and how much each counts."""

from collections import Counter
from collections.abc import Mapping, Sequence
from heapq import nlargest

from gistdex.engine.conditions import AttributeText, Condition, Equals, Not, all_of
from gistdex.engine.plan import DEFAULTS, Parameters, Plan
from gistdex.errors import UsageError
from gistdex.query.options import Ranking
from gistdex.search.paging import HEAD_DEPTH, QUICK_DEPTH, PagedRanking
from gistdex.search.structure import BOOSTS, Structure, has_structure
from gistdex.store.reader import Reader

_TERMS_OF_AN_EXAMPLE = 32


def choose_keyword_weight(ranking: Ranking, has_model: bool, default: float) -> float:
    """The keyword score's share of the hybrid one. Without a model, it is all."""
    if ranking.mode == "keyword" or not has_model:
        return 1.0
    if ranking.mode == "semantic":
        return 0.0
    return default if ranking.keyword_weight is None else ranking.keyword_weight


def untuned_keyword_weight(reader: Reader, parameters: Parameters = DEFAULTS) -> float:
    return (reader.learned and reader.learned.keyword_weight) or parameters.keyword_weight


def other_than(id: str) -> Not:
    return Not(AttributeText("id", Equals(frozenset([id]))))


class Retriever:
    def __init__(self, reader: Reader, ranking: Ranking) -> None:
        self._reader, self._ranking = reader, ranking
        tuned = reader.settings.keyword_weights or {}
        default = tuned.get(ranking.lexical, untuned_keyword_weight(reader, ranking.parameters))
        self.keyword_weight = choose_keyword_weight(ranking, bool(reader.learned), default)

    def rank(
        self,
        plan: Plan,
        meant: Sequence[str],
        text: str,
        *,
        exhaustive: bool = False,
        deep: bool = False,
    ) -> PagedRanking:
        """`plan` has the query's terms and condition. The model reads `meant`, or else `text`.

        With `exhaustive`, a lexical score other than BM25 is not held to BM25's candidates. With
        `deep`, the first candidates are numerous enough to learn from.
        """
        reader, ranking, weight = self._reader, self._ranking, self.keyword_weight
        plan.by_keyword, plan.parameters = weight > 0, ranking.parameters
        if reader.learned and weight < 1:
            plan.vector = reader.learned.encode_query(meant, text)
            # Scores other than BM25 are there to be compared, so they are fused as they stand.
            if weight and plan.weights and ranking.lexical == "bm25" and plan.parameters.extended:
                reader.learned.query.extend(plan)
        rescore = None
        if reader.settings.ranker and plan.terms and not plan.passages:
            from gistdex.search.ranker import Ranker

            if ranker := Ranker.stored(reader, ranking):
                plan, rescore = ranker.guide(plan)
        structure, boost = None, ranking.boost
        if has_structure(reader):
            own, boost = _divided(boost or {}, reader)
            structure = Structure(reader, plan, text, own) if plan.weights and weight else None
        is_rescored = rescore or boost or structure or ranking.lexical != "bm25"
        depth = HEAD_DEPTH if deep or is_rescored else QUICK_DEPTH
        if exhaustive and ranking.lexical != "bm25":
            depth = plan.statistics.passages + 1
        return PagedRanking(reader, plan, weight, depth, ranking.lexical, rescore, boost, structure)

    def rank_similar(self, document_id: str, filter: Condition | None) -> PagedRanking:
        """The document's terms with the highest TF-IDF, and its vector, stand in for a query."""
        reader, ranking, weight = self._reader, self._ranking, self.keyword_weight
        if has_structure(reader) and (own := _divided(ranking.boost or {}, reader)[0]):
            raise UsageError(
                f"a boost by {min(own)} weighs a repository's files against a query, and similar "
                "starts from a document: leave it out, or use search"
            )
        rows = reader.require([document_id])
        terms = reader.corpus(rows).passages.words()
        statistics = reader.statistics(set(terms))
        idf, counts = statistics.idf(), Counter(terms)
        top_terms = nlargest(_TERMS_OF_AN_EXAMPLE, sorted(idf), key=lambda t: counts[t] * idf[t])
        plan = Plan((), {term: float(counts[term]) for term in top_terms}, statistics)
        plan.condition = all_of([filter, other_than(document_id)])
        plan.by_keyword, plan.parameters = weight > 0, ranking.parameters
        if (learned := reader.learned) and weight < 1:
            if learned.query.embeds:
                plan.vector = learned.encode_query(terms)
            else:
                plan.like = learned.code_of_mean(reader.corpus(rows, in_context=True).passages)
        return PagedRanking(reader, plan, weight, HEAD_DEPTH, ranking.lexical, None, ranking.boost)


def _divided(boost: Mapping[str, float], reader: Reader) -> tuple[dict[str, float], ...]:
    """The boosts of a repository's structure, and the others. A field of the same name wins."""
    if not boost:
        return {}, {}
    from gistdex.query.fields import Fields
    from gistdex.search.features import feature_names

    names = BOOSTS.keys() - feature_names(Fields(reader).kinds_by_path())
    own = {name: weight for name, weight in boost.items() if name in names}
    return own, {name: weight for name, weight in boost.items() if name not in names}
