"""How long work tells its caller where it stands."""

import logging
from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]
"""Called with a stage's name, the units done, and their total where it is known."""

notices = logging.getLogger("gistdex")
"""What a user should hear but that is no error. The command prints these to standard error."""


def silent(stage: str, done: int, total: int | None) -> None:
    """The `Progress` of a caller who does not ask."""
