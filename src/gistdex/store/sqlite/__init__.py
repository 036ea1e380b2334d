"""The SQLite tables, which hold all that the user gave."""
