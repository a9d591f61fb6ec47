"""A real `aristotle serve` on a free port of loopback, and what tests ask of it."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from functools import cache
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple

from jsonschema import Draft202012Validator

from aristotle.app.server.jobs import LIMITS
from aristotle.app.server.openapi import document

PATIENCE_SECONDS = 120
FLIP = """kernel void flip(global const float *in, global float *out, int n)
{
    int x = get_global_id(0), y = get_global_id(1);
    out[y*n + x] = in[x*n + y];
}
"""
_LAUNCHER = """
from aristotle.app.cli.main import main
from aristotle.app.server import connections, gateway
from aristotle.app.server.jobs import LIMITS
{}
raise SystemExit(main())
"""


@cache
def _components():
    return json.loads(json.dumps(document()["components"]))


def conforms(value, schema):
    Draft202012Validator({"$ref": f"#/components/schemas/{schema}", "components": _components()}).validate(value)


def until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


def _status(process):
    """The fields of /proc/PID/stat from the state on."""
    with suppress(OSError):
        return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    return ["X"]


def is_alive(process):
    return _status(process)[0] not in "XZ"


def children(process):
    return [
        int(child) for path in Path(f"/proc/{process}/task").glob("*/children") for child in path.read_text().split()
    ]


class Answer(NamedTuple):
    status: int
    headers: object
    json: object


def answer_on(connection):
    with closing(connection), connection.getresponse() as reply:
        body = reply.read()
        return Answer(reply.status, reply.headers, json.loads(body) if body.startswith((b"{", b"[")) else body)


class Server:
    def __init__(self, process, log):
        self.process, self._log = process, log
        self.address = until(lambda: "\n" in self.log and self.log.splitlines()[0].split()[-1])
        self.port = int(self.address.rpartition(":")[2])

    @property
    def log(self):
        return self._log.read_text()

    def connect(self):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_SECONDS)
        connection.connect()
        return connection

    def send(self, path, body=None):
        connection = self.connect()
        connection.request("GET" if body is None else "POST", path, body and json.dumps(body).encode())
        return connection

    def ask(self, path, body=None):
        return answer_on(self.send(path, body))

    def descendants(self):
        return [own for child in children(self.process.pid) for own in (child, *children(child))]

    def slow_worker(self):
        """Of a server with one process to a lane. It is the one with a parser."""
        until(lambda: self.ask("/predict", {"source": FLIP}).status == 200)
        (worker,) = (child for child in children(self.process.pid) if children(child))
        assert int(_status(worker)[16]) == min(19, os.nice(0) + LIMITS["slow"].niceness)
        return worker

    @contextmanager
    def slow_lane_held(self):
        """As if a request took as long as the block does."""
        worker = self.slow_worker()
        os.kill(worker, signal.SIGSTOP)
        try:
            yield worker
        finally:
            with suppress(ProcessLookupError):
                os.kill(worker, signal.SIGCONT)


@contextmanager
def serving(folder, setup="", options=()):
    """`setup` is code that runs first, to lower a limit. The data folder is `home` in `folder`."""
    command = [sys.executable, "-c", _LAUNCHER.format(setup), "serve", "--port", "0", "--processes", "1", *options]
    environment = {**os.environ, "ARISTOTLE_HOME": str(folder / "home"), "TMPDIR": str(folder)}
    environment.pop("ARISTOTLE_PLATFORM", None)
    with (folder / "log").open("w") as log, subprocess.Popen(command, stderr=log, env=environment) as process:
        try:
            yield Server(process, folder / "log")
        finally:
            process.kill()
