"""A worker's process: jobs come in, go through the Flask application, and leave as replies."""

import gc
import io
import json
import logging
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, cast

from flask import Flask

from aristotle.advisor.prediction.platforms import collected, shipped
from aristotle.app.server.app import create_app
from aristotle.app.server.jobs import JSON_HEADERS, Deferred, HttpJob, LaneName, Limits, Reply, WorkerReply, too_costly
from aristotle.app.server.pacing import leave_for_training, own_lane
from aristotle.app.server.requests import prediction_json
from aristotle.costmodel.current import before_training
from aristotle.costmodel.lending import FALLBACK
from aristotle.errors import AristotleError
from aristotle.frontend.syntax.parser import PARSER
from aristotle.garbage import collect_rarely
from aristotle.ir.catalogue import CATALOGUE
from aristotle.supervised import ParentPipe, cap_memory

_MOST_RESIDENT_BYTES = 400 << 20
# A pattern's first prediction in a process costs several times a later one, and the parser takes a while to start.
_WARM_UPS: dict[LaneName, list[dict[str, Any]]] = {
    "quick": [{"maps": [number]} for number in CATALOGUE],
    "slow": [{"source": "kernel void k(global int *a) { a[get_global_id(0)] = 0; }"}],
}


class _OutOfTime(BaseException):
    pass


class _Kept(logging.Handler):
    """Only the gateway writes the log."""

    lines: tuple[str, ...] = ()

    def emit(self, record: logging.LogRecord) -> None:
        self.lines += (self.format(record),)


def _called(app: Flask, job: HttpJob) -> Reply:
    if job[:2] == ("POST", "/predict") and own_lane.get() == "quick":
        # Flask would add a tenth to these. One that fails is made again, for Flask to say why.
        with suppress(Exception):
            return Reply(200, JSON_HEADERS, prediction_json(job.body))
    environ = {
        "REQUEST_METHOD": job.method,
        "PATH_INFO": job.path.encode(errors="replace").decode("latin-1"),
        "QUERY_STRING": job.query,
        "CONTENT_LENGTH": str(len(job.body)),
        "SERVER_NAME": "localhost",
        "SERVER_PORT": "80",
        "wsgi.url_scheme": "http",
        "wsgi.input": io.BytesIO(job.body),
    }
    started: list[Any] = []
    body = b"".join(app(environ, cast(Any, lambda *head: started.extend(head))))
    return Reply(int(started[0][:3]), started[1], body)


def _allow(cpu_seconds: float) -> None:
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, cpu_seconds)


def _interrupt(*_: object) -> None:
    raise _OutOfTime


def _attempt(app: Flask, lane: LaneName, limits: Limits, job: HttpJob) -> WorkerReply:
    try:
        try:
            _allow(limits.cpu_seconds)
            return WorkerReply(_called(app, job), is_last=_peak_bytes() > _MOST_RESIDENT_BYTES)
        finally:
            _allow(0)
    except Deferred as deferred:
        return WorkerReply(deferred.lane)
    except _OutOfTime:
        if lane == "quick":
            return WorkerReply("slow")
        return WorkerReply(too_costly(f"{limits.cpu_seconds:g} s of processor time"), is_last=True)


def _train(_: HttpJob) -> WorkerReply:
    """Asking for a model trains it if need be. The job is then tried again, and meets any error itself."""
    with suppress(AristotleError):
        for platform_model in collected():
            with suppress(AristotleError):
                platform_model.model  # noqa: B018
        for platform_model in (*collected(), *shipped()):
            with suppress(AristotleError):
                platform_model.probed.gathering  # noqa: B018
    return WorkerReply("slow", is_last=True)


def _peak_bytes() -> int:
    if sys.platform == "win32":
        return 0
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _prepared(lane: LaneName, limits: Limits) -> Callable[[HttpJob], WorkerReply]:
    if lane == "training":
        return _train
    app = create_app()
    for request in _WARM_UPS[lane]:
        _called(app, HttpJob("POST", "/predict", "", json.dumps(request | {"platform": FALLBACK}).encode()))
    own_lane.set(lane)
    before_training.set(leave_for_training)
    with suppress(AristotleError):
        for platform_model in shipped():
            platform_model.model  # noqa: B018 (it is loaded here, outside any request's time)
    gc.freeze()
    return partial(_attempt, app, lane, limits)


def main(lane: LaneName, limits: Limits, pipe: ParentPipe) -> None:
    collect_rarely()
    # Service managers signal every process, and it is for the gateway to act on that.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    pipe.clean_up = PARSER.stop
    logging.getLogger().addHandler(kept := _Kept())
    if limits.memory_bytes:
        cap_memory(limits.memory_bytes)
    attempt = _prepared(lane, limits)
    if sys.platform != "win32":
        signal.signal(signal.SIGPROF, _interrupt)
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, 0, os.getpriority(os.PRIO_PROCESS, os.getppid()) + limits.niceness)
    pipe.send(None)
    while True:
        outcomes = list(map(attempt, pipe.receive()))
        pipe.send((outcomes, kept.lines))
        kept.lines = ()
