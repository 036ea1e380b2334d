"""Classifying, mapping, watching, tuning and finding duplicates."""
