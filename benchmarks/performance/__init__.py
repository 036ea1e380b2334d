"""Time and space."""
