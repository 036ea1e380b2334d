"""What all requests and answers share."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict


def _encodable(text: str) -> str:
    """JSON can spell half of a surrogate pair, which is no character and cannot be stored."""
    text.encode()
    return text


Text = Annotated[str, AfterValidator(_encodable)]
Span = tuple[int, int]


class Request(BaseModel):
    """A misspelled key is refused, not ignored."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)


class Answer(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Failure(Answer):
    message: str


class Health(Answer):
    status: str


class Removed(Answer):
    removed: str
