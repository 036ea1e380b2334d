"""Reading sources in parallel, and loading each shard with its documents."""
