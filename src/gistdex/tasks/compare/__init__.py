"""Models side by side: `testsets` makes the queries and judgements, and `runner` measures."""
