"""Standing queries, and what they have matched."""

from fastapi import APIRouter

router = APIRouter(tags=["Watches"])
