"""The state of the index, and learning again."""

from fastapi import APIRouter

from gistdex.errors import TrainingError
from gistdex.progress import Progress
from gistdex.web.context import Context
from gistdex.web.jobs import Job
from gistdex.web.responses import Json
from gistdex.web.schemas import upkeep as schemas

router = APIRouter(tags=["Index"])


@router.get("/info", response_model=schemas.Info)
def info(context: Context) -> Json:
    """What `gistdex info --json` prints, and how this server was started."""
    server = {
        "name": context.name,
        "read_only": context.access.read_only,
        "log_clicks": context.log_clicks,
        "largest_request": context.access.largest_request,
    }
    return Json(context.index.info() | {"server": server})


@router.post("/learn", status_code=202, response_model=Job)
def learn(context: Context) -> Json:
    """Start to learn again with the last settings, unless that is under way. Search goes on."""

    def task(progress: Progress) -> None:
        if not context.index.learn(progress=progress):
            raise TrainingError("there is too little text to learn from: add more documents")

    return Json(context.jobs.start("learn", task), 202)


@router.get("/jobs", response_model=dict[str, Job])
async def jobs(context: Context) -> Json:
    """The latest job of each kind: `learn`, `upload`, `map`, `suggest` and `classify`."""
    return Json(context.jobs.latest)
