"""The web app and its JSON API. Each route is a thin call of one method of `Index`."""

from typing import TYPE_CHECKING

from gistdex._util.exports import lazy_exports
from gistdex.web.access import Access

if TYPE_CHECKING:
    from gistdex.web.app import create_app

__all__ = ["Access", "create_app"]

# Signing a token must not load FastAPI.
__getattr__ = lazy_exports(__name__, {"web.app": ["create_app"]})
