"""The web app and its JSON API. Each route is a thin call of one method of `Index`."""

from gistdex.web.access import Access
from gistdex.web.app import create_app

__all__ = ["Access", "create_app"]
