"""What an index survives, and what shards cost."""
