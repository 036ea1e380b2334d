"""The web app and its JSON API. Each route is a thin call of one method of `Index`."""

from typing import TYPE_CHECKING, Any

from gistdex.web.access import Access

if TYPE_CHECKING:
    from gistdex.web.app import create_app

__all__ = ["Access", "create_app"]


def __getattr__(name: str) -> Any:
    """The app is imported on first use, so that signing a token does not load FastAPI."""
    if name != "create_app":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from gistdex.web.app import create_app

    return create_app
