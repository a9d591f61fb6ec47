"""`serve`."""

import logging
import socket
import sys
from argparse import Namespace
from multiprocessing import get_context

from waitress.server import create_server

from aristotle.children import follow_parent, usable_cores
from aristotle.errors import InputError
from aristotle.prediction.request import MAX_REQUEST_BYTES
from aristotle.server.app import create_app

# Predicting holds Python's lock, so cores are used through processes; a second thread only slows the first.
_USUAL_PROCESSES = 2
_THREADS = 1
# Up to here the application refuses a large body in JSON; past it waitress refuses without buffering it.
_BUFFERED_BYTES = 64 * MAX_REQUEST_BYTES


def run_serve(options: Namespace) -> None:
    processes = options.processes or min(_USUAL_PROCESSES, usable_cores())
    try:
        own, *others = _listeners(options.host, options.port, processes)
    except (OSError, TypeError, ValueError) as error:
        raise InputError("--host, --port", f"cannot listen on {options.host}:{options.port} ({error})") from None
    for listener in others:
        with listener:
            get_context("spawn").Process(target=_serve_beside, args=(listener,), daemon=True).start()
    host = f"[{options.host}]" if own.family == socket.AF_INET6 else options.host
    print(f"Serving on http://{host}:{own.getsockname()[1]}", file=sys.stderr, flush=True)
    _serve(own)


def _listeners(host: str, port: int, count: int) -> list[socket.socket]:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    # This one is exclusive, so a port that is in use is refused.
    with socket.create_server((host, port), family=family) as first:
        if sys.platform != "linux":
            return [first.dup() for _ in range(count)]
        port = first.getsockname()[1]
    # On one shared socket a single process can take every lasting connection; Linux deals them out among these.
    return [socket.create_server((host, port), family=family, reuse_port=True) for _ in range(count)]


def _serve_beside(listener: socket.socket) -> None:
    follow_parent()
    _serve(listener)


def _serve(listener: socket.socket) -> None:
    # Waitress warns of every request that has to wait.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    create_server(
        create_app(), sockets=[listener], threads=_THREADS, max_request_body_size=_BUFFERED_BYTES, ident="aristotle"
    ).run()
