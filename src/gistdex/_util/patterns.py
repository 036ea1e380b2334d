"""Regular expressions that are compiled when they are first used.

Those with Unicode's classes take milliseconds each, which a search in ASCII need not spend.
"""

import re
from importlib import import_module
from typing import Any, cast


class _LazyPattern:
    def __init__(self, library: str, *arguments: Any) -> None:
        self._library, self._arguments = library, arguments

    def __getattr__(self, name: str) -> Any:
        """Each method is fetched once, and is then an ordinary attribute."""
        pattern = import_module(self._library).compile(*self._arguments)
        vars(self)[name] = value = getattr(pattern, name)
        return value


def lazy_re(pattern: str, flags: int = 0) -> re.Pattern[str]:
    return cast(re.Pattern[str], _LazyPattern("re", pattern, flags))


def lazy_regex(pattern: str) -> re.Pattern[str]:
    """A lazy pattern of the `regex` package, which knows scripts and graphemes."""
    return cast(re.Pattern[str], _LazyPattern("regex", pattern))
