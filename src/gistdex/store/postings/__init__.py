"""The keyword index: segments of postings, positions and field values."""
