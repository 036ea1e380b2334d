"""One store or many shards behind the same calls, and the Dask workers that can hold the shards."""
