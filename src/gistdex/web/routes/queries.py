"""The parameters of searches, and the two routes, GET and POST, that each kind of search has."""

from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import Annotated, Any, Literal, TypeVar

import orjson
from fastapi import APIRouter, Body, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BeforeValidator, Discriminator, Field, Tag, ValidationError

from gistdex.errors import GistdexError, UsageError
from gistdex.web.access import Caller
from gistdex.web.context import AppContext, context_of, searched
from gistdex.web.protocol import Json, Parameters, Text

MOST_HITS, DEEPEST_OFFSET, MOST_FACETS, MOST_SEARCHES = 1_000, 10_000, 20, 100

Find = TypeVar("Find", bound=Callable[[AppContext, Caller, Any], dict[str, Any]])


Names = Annotated[
    list[Text], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
]
"""In a URL the parameter is repeated. In JSON it is a list, or one name."""


class Filtered(Parameters):
    where: Text = ""
    """A filter, such as `year >= :first`."""
    params: Text | dict[str, Any] = ""
    """The filter's parameters as a JSON object, such as `{"first": 2015}`."""

    def filter(self) -> dict[str, Any]:
        params: Any = self.params or {}
        with suppress(orjson.JSONDecodeError):
            params = orjson.loads(params) if isinstance(params, str) else params
        if not isinstance(params, dict):
            raise UsageError('params is not a JSON object: write it like {"first": 2015}')
        return {"where": self.where.strip() or None, "params": params}

    def options(self, caller: Caller) -> dict[str, Any]:
        """The keyword arguments for `Index`. An empty parameter counts as not given."""
        given = {name: value for name, value in vars(self).items() if value not in ("", [])}
        own = {name: given[name] for name in given.keys() - {"q", "id"}} | self.filter()
        if "plain" in own:
            own["syntax"] = not own.pop("plain")
        if "facet" in own:
            own["facets"] = own.pop("facet")
        if "boost" in own:
            own["boost"] = dict(map(_boost, own["boost"]))
        # A request must not replace the parameters of its token's filter.
        return own | {"within": caller.within, "params": {**own["params"], **caller.params}}


class Page(Filtered):
    k: int = Field(10, ge=0, le=MOST_HITS)
    offset: int = Field(0, ge=0, le=DEEPEST_OFFSET)
    mode: Literal["hybrid", "keyword", "semantic", ""] = "hybrid"
    boost: Names = Field(default_factory=list, max_length=MOST_FACETS)
    """A feature and its weight, such as `votes=0.2`; repeatable."""


class Words(Filtered):
    q: Text = Field("", examples=["valve leak"])
    """Without words, the documents that pass the filter are listed."""
    plain: bool = False
    """Do not read quotes, +, -, AND, OR and the like as operators."""
    all_words: bool = False
    alter: bool = True
    """Correct spelling, and add acronyms and synonyms."""
    complete: bool = False
    """The last word may be unfinished, as while someone types."""


class Ranked(Words, Page):
    sort: Text = ""
    """Order all keyword matches by a field, such as `date:desc`."""
    collapse: Text = ""
    """Keep only the best hit for each value of this field."""
    rerank: bool = False
    """Reorder the leading hits with a cross-encoder. It needs the extra `pretrained`."""


class Search(Ranked):
    passages: bool = False
    """Rank passages, not documents."""
    facet: Names = Field(default_factory=list, max_length=MOST_FACETS)
    """A field whose values to count; repeatable."""


class InDocument(Words):
    id: Text


class Similar(Page):
    id: Text


class Completion(Filtered):
    q: Text = Field(examples=["turbul"])
    k: int = Field(10, ge=0, le=100)


def _boost(text: str) -> tuple[str, float]:
    feature, _, weight = text.rpartition("=")
    if feature:
        with suppress(ValueError):
            return feature, float(weight)
    raise UsageError(f"boost takes a feature and its weight, such as votes=0.2, not {text!r}")


def searching(router: APIRouter, path: str, parameters: Any, answer: Any) -> Callable[[Find], Find]:
    """Serve a search by GET, and by POST of its parameters or of a list of them."""
    several = Annotated[list[parameters], Field(max_length=MOST_SEARCHES), Tag("searches")]
    kind = Discriminator(lambda body: "searches" if isinstance(body, list) else "search")
    posted = Annotated[Annotated[parameters, Tag("search")] | several, kind]

    schema = parameters.model_json_schema()
    described = [
        {"name": name, "in": "query", "required": name in schema.get("required", ()), "schema": own}
        for name, own in schema["properties"].items()
    ]

    def register(find: Find) -> Find:
        async def by_get(request: Request) -> Json:
            return await by_post(request, _from_query(request, parameters))

        async def by_post(request: Request, asked: Annotated[posted, Body()]) -> Json:
            """The same, with the parameters as JSON. A list of them gets a list of answers."""
            context, caller = context_of(request), request.scope["caller"]

            def answered(one: Any, number: int = 0) -> dict[str, Any]:
                try:
                    found = find(context, caller, one)
                except GistdexError as error:
                    if number:
                        error.args = (f"in search {number} of the list, {error}",)
                    raise
                if (caveat := request.scope.get("caveat")) and "notices" in found:
                    found["notices"].append(caveat)
                return found

            if isinstance(asked, list):
                return await searched(request, lambda _: list(map(answered, asked, count(1))))
            return await searched(request, lambda _: answered(asked))

        name = find.__name__
        router.add_api_route(
            path,
            by_get,
            name=name,
            description=find.__doc__,
            response_model=answer,
            openapi_extra={"parameters": described},
        )
        router.post(path, name=f"post_{name}", response_model=answer | list[answer])(by_post)
        return find

    return register


def _from_query(request: Request, parameters: type[Parameters]) -> Parameters:
    """The query that `StrictRoute` has parsed, which FastAPI would parse again, more slowly."""
    try:
        return parameters.model_validate(request.scope["query"])
    except ValidationError as error:
        first = error.errors()[0]
        raise RequestValidationError([first | {"loc": ("query", *first["loc"])}]) from None
