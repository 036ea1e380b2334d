"""A model's settings: declaring them, and reading them from what a user typed."""

import math
from collections.abc import Mapping
from dataclasses import field, fields
from typing import Any, TypeVar

from gistdex.errors import UsageError

Value = TypeVar("Value")

_TRUTH = {"true": True, "yes": True, "on": True, "1": True}
_TRUTH |= {"false": False, "no": False, "off": False, "0": False}
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", tuple: "whole numbers"}


def setting(
    default: Value,
    about: str,
    *,
    least: float = 0,
    most: float = math.inf,
    choices: tuple[str, ...] = (),
) -> Value:
    """A dataclass field. It is a bool, int, float, str or tuple of ints, as its default is."""
    metadata = {"about": about, "least": least, "most": most, "choices": choices}
    return field(default=default, metadata=metadata)


def described(settings: type) -> dict[str, dict[str, Any]]:
    """Each key that `parse_settings` takes, with its default and what it is about."""
    found: dict[str, dict[str, Any]] = {}
    if presets := getattr(settings, "presets", {}):
        found["preset"] = {"default": "", "about": f"values to start from: {', '.join(presets)}"}
    for declared in fields(settings):
        about, choices = declared.metadata["about"], declared.metadata["choices"]
        if not all(choice in about for choice in choices):
            about += f": {', '.join(choices)}"
        found[declared.name] = {"default": declared.default, "about": about}
    return found


def parse_settings(model: str, settings: type[Value], given: Mapping[str, Any]) -> Value:
    """Settings from Python values or from the strings of ``--set KEY=VALUE``.

    Where the class has `presets`, the key ``preset`` names values that the other keys override.
    """
    known = {f.name: f for f in fields(settings)}  # type: ignore[arg-type]
    presets = getattr(settings, "presets", {})
    if presets and "preset" in given:
        given = dict(given)
        if preset := str(given.pop("preset")):
            _check_range(f"{model}'s preset", preset, {"choices": tuple(presets)})
            given = presets[preset] | given
    values = {}
    for key, value in given.items():
        declared = known.get(key.replace("-", "_"))
        if declared is None:
            keys = ", ".join(described(settings))
            raise UsageError(f"{model} has no setting {key!r}: choose from {keys}")
        kind = type(declared.default)
        try:
            values[declared.name] = _converted(value, kind)
        except (KeyError, TypeError, ValueError):
            raise UsageError(f"{model}'s {key} takes {_KINDS[kind]}, not {value!r}") from None
        _check_range(f"{model}'s {key}", values[declared.name], declared.metadata)
    return settings(**values)


def _converted(value: Any, kind: type) -> Any:
    if kind is bool:
        return _TRUTH[str(value).lower()]
    if kind is tuple:
        parts = value if isinstance(value, list | tuple) else str(value).replace(",", " ").split()
        return tuple(int(str(part)) for part in parts)
    return kind(str(value))


def _check_range(name: str, value: Any, limits: Mapping[str, Any]) -> None:
    if isinstance(value, str):
        if limits["choices"] and value not in limits["choices"]:
            raise UsageError(f"{name} is one of {', '.join(limits['choices'])}, not {value!r}")
        return
    least, most = limits["least"], limits["most"]
    for number in value if isinstance(value, tuple) else (value,):
        if not (math.isfinite(number) and least <= number <= most):
            bounds = f"at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
            raise UsageError(f"{name} must be {bounds}, not {number}")
