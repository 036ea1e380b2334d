"""The stated limits. Each is far above real use, and is there to refuse quickly what is not."""

LONGEST_DOCUMENT = 50_000_000
"""Characters in a document, and so in a line or a cell of a file."""

LONGEST_QUERY = 100_000
"""Characters in a query, or in a filter."""

MOST_PREFIXES, MOST_SCANS = 32, 100
"""Prefixes in a query, and clauses that read documents. With more, it is searched as words."""

MOST_RANGES = 1_000
"""Ranges, dates and patterns in a filter."""

LONGEST_PATTERN = 1_000
"""Characters after a filter's ``like``."""

DEEPEST_NESTING = 100
"""Lists and objects inside one another, in a field."""

GREATEST_EXPANSION = 250
"""How many times its own size a compressed file may expand to, once past `FREE_EXPANSION`."""

FREE_EXPANSION = 64_000_000
"""Bytes that any compressed file may expand to."""

DEEPEST_CONTAINER = 8
"""Archives and messages inside one another."""

LARGEST_MESSAGE = 500_000_000
"""Bytes of one message in a mailbox, with its attachments."""

LARGEST_TABLE_AS_DOCUMENT = 5_000_000
"""Bytes of a sheet or a JSON file that is read as one document, since no field is its text."""

MOST_FIELDS = 5_000
"""That have a type in one index. Further fields are stored, but cannot be filtered on."""

MOST_SHARDS = 10_000

MOST_CLUSTERS = 1_000

LONGEST_AGENT_ANSWER = 12_000
"""Characters in one answer of the MCP server, which is about 3,000 tokens."""
