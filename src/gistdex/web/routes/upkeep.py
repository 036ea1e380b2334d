"""The state of the index, and learning again."""

from fastapi import APIRouter

from gistdex.errors import TrainingError
from gistdex.progress import Progress
from gistdex.web import schemas
from gistdex.web.responses import Json
from gistdex.web.site import Here
from gistdex.web.work import Job

router = APIRouter(tags=["Index"])


@router.get("/info", response_model=schemas.Info)
def info(site: Here) -> Json:
    """What `gistdex info --json` prints, and how this server was started."""
    server = {
        "name": site.name,
        "read_only": site.access.read_only,
        "log_clicks": site.log_clicks,
        "largest_request": site.access.largest_request,
    }
    return Json(site.index.info() | {"server": server})


@router.post("/learn", status_code=202, response_model=Job)
def learn(site: Here) -> Json:
    """Start to learn again with the last settings, unless that is under way. Search goes on."""

    def task(progress: Progress) -> None:
        if not site.index.learn(progress=progress):
            raise TrainingError("there is too little text to learn from: add more documents")

    return Json(site.work.start("learn", task), 202)


@router.get("/jobs", response_model=dict[str, Job])
async def jobs(site: Here) -> Json:
    """The latest job of each kind: `learn`, `upload`, `map`, `suggest` and `classify`."""
    return Json(site.work.jobs)
