"""Adding documents, and learning from them."""
