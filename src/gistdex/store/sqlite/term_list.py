"""All the longer terms as one string, in which to look for a part of a word."""

import threading

from gistdex.store.sqlite.database import Connection

_SHORTEST = 6


class TermList:
    """It is read when it is first needed, and after that only the new terms are."""

    def __init__(self) -> None:
        self._lines, self._last_id = "\n", 0
        self._lock = threading.Lock()

    def containing(self, part: str, connection: Connection) -> list[str]:
        """Some may have left the index, or be newer than the connection's snapshot."""
        with self._lock:
            new, last_id = connection.execute(
                "SELECT group_concat(term, char(10)), max(id) FROM terms "
                "WHERE id > ? AND length(term) >= ?",
                (self._last_id, _SHORTEST),
            ).fetchone()
            if new:
                self._lines, self._last_id = f"{self._lines}{new}\n", last_id
        lines, found, end = self._lines, [], 0
        while (at := lines.find(part, end)) >= 0:
            end = lines.index("\n", at)
            found.append(lines[lines.rindex("\n", 0, at) + 1 : end])
        return found
