"""Learning to rank: the ranker that `tune` fits."""
