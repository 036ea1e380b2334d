"""The trained model and the passages' codes."""
