"""The scikit-learn transformer of each model. `gistdex models` lists their settings."""

from gistdex.models.estimator import TextEncoder


class GistEncoder(TextEncoder, model="gist"):
    """Unit vectors whose dot product says how well one text answers another."""
