"""What is on disk: its commits, its generations, and snapshots of it."""
