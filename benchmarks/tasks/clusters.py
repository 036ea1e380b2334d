"""`clusters` on 20 Newsgroups beside k-means, by normalised mutual information with the groups.

MiniLM is slow, so it reads a sample, and every system is measured on that sample too.

python -m benchmarks.tasks.clusters
"""

from statistics import fmean

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import normalized_mutual_info_score
from sklearn.preprocessing import normalize

from benchmarks.labelled import Split, indexed, split
from benchmarks.peers import minilm
from benchmarks.report import table

GROUPS, SAMPLE = 20, 1_500


def scores(data: Split, with_minilm: bool) -> list:
    groups = [own[0] for own in data.labels]

    def k_means(vectors: np.ndarray) -> float:
        runs = (KMeans(GROUPS, random_state=seed).fit_predict(vectors) for seed in range(3))
        return fmean(normalized_mutual_info_score(groups, run) for run in runs)

    with indexed(data.documents) as index:
        numbers = {id: cluster.number for cluster in index.clusters(GROUPS) for id in cluster.ids}
    own = normalized_mutual_info_score(groups, [numbers.get(d["id"], -1) for d in data.documents])
    tfidf = TfidfVectorizer(stop_words="english", min_df=3, max_df=0.5, sublinear_tf=True)
    bags = tfidf.fit_transform(data.texts)
    lsa = normalize(TruncatedSVD(100, random_state=0).fit_transform(bags))
    dense = k_means(minilm.cached_vectors(data.texts)) if with_minilm else ""
    return [f"{len(groups):,}", float(own), k_means(bags), k_means(lsa), dense]


if __name__ == "__main__":
    train = split("20ng", "train")
    rows = scores(train, False), scores(train.sample(SAMPLE), True)
    table(["documents", "gistdex", "TF-IDF", "LSA", "MiniLM"], rows)
