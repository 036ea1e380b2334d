"""From people's files and records to documents."""
