"""Keeping an index in step with its sources, and learning from them."""
