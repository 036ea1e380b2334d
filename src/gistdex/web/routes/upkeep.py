"""The state of the index, and learning again."""

from dataclasses import replace

from fastapi import APIRouter

from gistdex._util.progress import Progress
from gistdex.errors import LockedError, TrainingError
from gistdex.text.languages import NAMES, language_named
from gistdex.web.context import Context
from gistdex.web.jobs import Job
from gistdex.web.responses import Json
from gistdex.web.schemas import upkeep as schemas
from gistdex.web.schemas.base import Removed

router = APIRouter(tags=["Index"])


@router.get("/info", response_model=schemas.Info)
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
    return Json(context.index.info() | {"server": server})


@router.post("/learn", status_code=202, response_model=Job)
def learn(context: Context) -> Json:
    """Start to learn again with the last settings, unless that is under way. Search goes on."""

    def task(progress: Progress) -> None:
        if not context.index.learn(progress=progress):
            raise TrainingError("there is too little text to learn from: add more documents")

    return Json(context.jobs.start("learn", task), 202)


@router.post("/language", status_code=202, response_model=Job)
def set_language(context: Context, new: schemas.Language) -> Json:
    """Start to analyse the documents in another language, and to learn again."""
    language_named(new.language)
    if context.jobs.is_running("language"):
        raise LockedError("the language is being changed: wait until that has finished")

    def task(progress: Progress) -> None:
        context.index.reanalyse(new.language, progress=progress)

    return Json(context.jobs.start("language", task), 202)


@router.get("/status", response_model=schemas.Status)
def status(context: Context) -> Json:
    """What a page polls in order to follow the index. It is cheap."""
    # Jobs come first, so that the version includes what a finished job has done.
    jobs = {name: replace(job) for name, job in context.jobs.latest.copy().items()}
    uploads = {upload.id: upload.revision for upload in context.uploads.all()}
    return Json({"version": context.index.version(), "jobs": jobs, "uploads": uploads})


@router.delete("/jobs", response_model=Removed)
def dismiss_job(context: Context, name: str) -> Json:
    """Forget how a finished job ended."""
    context.jobs.dismiss(name)
    return Json({"removed": name})


@router.get("/jobs", response_model=dict[str, Job])
async def jobs(context: Context) -> Json:
    """The latest job of each kind: `learn`, `language`, `upload`, `map` and so on."""
    return Json(context.jobs.latest)
