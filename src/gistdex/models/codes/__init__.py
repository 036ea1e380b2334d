"""From vectors to compact codes, and the scan over them."""
