"""What an operator sees of the server: Prometheus metrics, and a log of the requests that fail."""

import logging
import time
import traceback
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gistdex.web.context import AppContext
from gistdex.web.jobs import MODEL_JOBS
from gistdex.web.protocol import failure

log = logging.getLogger("uvicorn.error")

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


class Metrics:
    def __init__(self, context: AppContext) -> None:
        self.registry = registry = CollectorRegistry()
        requests = Counter(
            "gistdex_requests", "Requests answered.", ["route", "status"], registry=registry
        )
        seconds = Histogram(
            "gistdex_request_seconds",
            "Time to answer.",
            ["route"],
            registry=registry,
            buckets=_BUCKETS,
        )
        self._requests, self._seconds = cache(requests.labels), cache(seconds.labels)
        index, jobs = context.index, context.jobs
        for name, about, read in [
            ("documents", "Documents in the index.", index.__len__),
            ("needs_learning", "1 while the model is missing or stale.", index.needs_learning),
            ("learning", "1 while it learns.", lambda: any(map(jobs.is_running, MODEL_JOBS))),
        ]:
            Gauge(f"gistdex_{name}", about, registry=registry).set_function(read)
        ProcessCollector(registry=registry)

    def record(self, route: str, status: int, seconds: float) -> None:
        self._requests(route, status).inc()
        self._seconds(route).observe(seconds)


class Monitor:
    """ASGI middleware that counts each request, logs those that fail, and wakes the learner.

    It records only the name of the route, since a URL, a body or a message can hold a query.
    """

    def __init__(self, app: ASGIApp, context: AppContext, metrics: Metrics) -> None:
        self._app, self._context, self._metrics = app, context, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        status, start, trace = 0, time.perf_counter(), ""
        scope.pop("route", None)  # That of an app in which this one is mounted.

        async def note_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, note_status)
        except Exception as error:
            trace = "".join(["\n", *traceback.format_tb(error.__traceback__), type(error).__name__])
            if not status:
                await failure(500, "the server failed: see its log")(scope, receive, note_status)
        seconds = time.perf_counter() - start
        route = getattr(scope.get("route"), "name", "unrouted")
        self._metrics.record(route, status, seconds)
        if status >= 400 or trace:
            level = logging.ERROR if status >= 500 or trace else logging.WARNING
            log.log(level, f"{scope['method']} {route}: {status} in {1000 * seconds:.0f} ms{trace}")
        if not self._context.access.read_only:
            self._context.learner.wake()
        return None
