"""Standing queries, and the documents that match them: Keller & Bengio's batch filtering."""
