"""Running the shards' work on a Dask cluster."""
