"""Results as JSON, for the command and the server alike."""

from dataclasses import asdict
from typing import Any

import orjson

_OPTIONS = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_PASSTHROUGH_DATACLASS


def to_json(value: Any) -> bytes:
    """A result is written as its `to_dict()`, and any other dataclass or named tuple by field."""
    return orjson.dumps(value, _fields_of, _OPTIONS)


def _fields_of(result: Any) -> dict[str, Any]:
    if hasattr(result, "to_dict"):
        return result.to_dict()
    return result._asdict() if isinstance(result, tuple) else asdict(result)  # type: ignore[attr-defined]
