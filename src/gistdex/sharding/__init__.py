"""An index in shards, and the Dask workers that can hold them. A plain index imports none of it."""
