"""The models beside one another, and beside their papers."""
