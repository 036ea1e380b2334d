"""From the rows of a table, or records from Python, to documents with typed fields."""
