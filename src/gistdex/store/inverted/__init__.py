"""The inverted index in tantivy, and the filters that it evaluates."""
