"""Loading a sentence-transformers model by its name on the hub, or from its folder."""

from hashlib import blake2b
from pathlib import Path
from typing import Any, Literal

from gistdex.errors import GistdexError, UsageError
from gistdex.models.contract import import_torch_extra

_KINDS = {
    "SentenceTransformer": ("the model pretrained", "sentence-transformers model"),
    "CrossEncoder": ("reranking", "cross-encoder"),
}


def located(name: str) -> str:
    """A folder as its full path, so that the index works from any directory."""
    if not name.strip():
        raise UsageError("the model's name is empty: give a name on the hub, or a folder")
    folder = Path(name).expanduser()
    return str(folder.resolve()) if folder.is_dir() or name.startswith((".", "~")) else name


def load(kind: Literal["SentenceTransformer", "CrossEncoder"], name: str, **options: Any) -> Any:
    """From the disk if it is there, so that a search never waits for the network."""
    purpose, description = _KINDS[kind]
    is_path = Path(name).is_absolute()
    if is_path and not Path(name).is_dir():
        raise GistdexError(f"there is no model folder {name}: check the path, or put it back")
    library = import_torch_extra("sentence_transformers", "pretrained", purpose)
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
    for on_disk in (True,) if is_path else (True, False):
        try:
            return getattr(library, kind)(name, local_files_only=on_disk, **options)
        except Exception as error:  # Each kind of module in a model fails in its own way.
            failure = error
    reason = (str(failure).strip() or type(failure).__name__).splitlines()[0]
    raise GistdexError(
        f"cannot load the model {name} ({reason}): give the name of a {description} on the hub, "
        "or its folder"
    ) from failure


def valid_unicode(text: str) -> str:
    """A tokeniser refuses a whole batch for one lone surrogate."""
    return text.encode(errors="replace").decode()


def digest(*texts: str) -> bytes:
    """A short key under which to remember what a model made of the texts."""
    return blake2b("\0".join(texts).encode(errors="replace"), digest_size=16).digest()
