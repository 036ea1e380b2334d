"""The state of the index, and learning again."""

from dataclasses import replace
from functools import partial
from typing import Any

from fastapi import APIRouter
from pydantic import Field

from gistdex._util.progress import Progress
from gistdex.errors import TrainingError
from gistdex.models.registry import model_named
from gistdex.text.languages import NAMES, language_named
from gistdex.web.context import Context
from gistdex.web.jobs import Job
from gistdex.web.protocol import Answer, Json, Parameters, Removed, StrictRoute, Text

router = APIRouter(tags=["Index"], route_class=StrictRoute)


class Server(Answer):
    name: str
    read_only: bool
    log_clicks: bool
    largest_request: int
    has_token: bool
    languages: list[str]
    """The languages that the index can be set to."""


class Info(Answer):
    documents: int
    passages: int
    language: str | None
    model: str | None
    code_bytes: int
    vocabulary: int
    settings: dict[str, Any]
    types: dict[str, str]
    fields: dict[str, str]
    """The types of the fields that documents have now, with those that describe their files."""
    format: int
    bytes: dict[str, int]
    shards: int | None = None
    server: Server


class Status(Answer):
    instance: str
    """It differs after a restart, which ends all jobs and uploads."""
    version: str
    """It differs after any change to the index, by any process."""
    jobs: dict[str, Job]
    uploads: dict[str, int]
    """For each upload's id, a number that grows when it changes."""


class Learning(Parameters):
    """What to learn. A model's own settings can name files, so only the command takes those."""

    model: Text | None = Field(None, examples=["lsa"])
    """A name from `gistdex models`."""
    bits: int | None = Field(None, ge=0, le=512, multiple_of=8)
    """The size of a passage's code, or 0 for real vectors."""
    seed: int | None = Field(None, ge=0, lt=2**32)


class Language(Parameters):
    language: Text = Field(min_length=1, examples=["german"])
    """A name, or several with commas between them."""


@router.get("/info", response_model=Info)
def info(context: Context) -> Json:
    """What `gistdex info --json` prints, and how this server was started."""
    server = {
        "name": context.name,
        "read_only": context.access.read_only,
        "log_clicks": context.log_clicks,
        "largest_request": context.access.largest_request,
        "has_token": context.access.token is not None,
        "languages": sorted(NAMES.values()),
    }
    return Json(context.index.info() | {"fields": context.index.fields(), "server": server})


@router.post("/learn", status_code=202, response_model=Job)
def learn(context: Context, asked: Learning | None = None) -> Json:
    """Start to learn again. What is not given stays as it was the last time. Search goes on."""
    chosen = asked.model_dump(exclude_defaults=True) if asked else {}
    if asked and asked.model:
        model_named(asked.model)
    latest = context.jobs.latest.get("learn")
    if not chosen and latest and latest.running and not latest.automatic:
        return Json(latest, 202)

    def task(*, progress: Progress) -> None:
        if not context.index.learn(**chosen, progress=progress):
            raise TrainingError("there is too little text to learn from: add more documents")

    return Json(context.jobs.change_model("learn", task), 202)


@router.post("/language", status_code=202, response_model=Job)
def set_language(context: Context, new: Language) -> Json:
    """Start to analyse the documents in another language, and to learn again."""
    language_named(new.language)
    task = partial(context.index.reanalyse, new.language)
    return Json(context.jobs.change_model("language", task), 202)


@router.get("/status", response_model=Status)
def status(context: Context) -> Json:
    """What a page polls in order to follow the index. It is cheap."""
    # Jobs come first, so that the version includes what a finished job has done.
    jobs = {name: replace(job) for name, job in context.jobs.latest.copy().items()}
    uploads = {upload.id: upload.revision for upload in context.uploads.all()}
    version = context.index.version()
    return Json(
        {"instance": context.instance, "version": version, "jobs": jobs, "uploads": uploads}
    )


@router.delete("/jobs", response_model=Removed)
def dismiss_job(context: Context, name: str) -> Json:
    """Forget how a finished job ended."""
    context.jobs.dismiss(name)
    return Json({"removed": name})


@router.get("/jobs", response_model=dict[str, Job])
async def jobs(context: Context) -> Json:
    """The latest job of each kind: `learn`, `language`, `upload`, `map` and so on."""
    return Json(context.jobs.latest)
