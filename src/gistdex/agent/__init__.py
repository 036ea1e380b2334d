"""The Model Context Protocol server, through which an agent searches and reads an index."""
