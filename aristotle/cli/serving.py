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
    is_six = ":" in options.host
    family = socket.AF_INET6 if is_six else socket.AF_INET
    try:
        listener = socket.create_server((options.host, options.port), family=family)
    except (OSError, TypeError, ValueError) as error:
        raise InputError("--host, --port", f"cannot listen on {options.host}:{options.port} ({error})") from None
    for _ in range((options.processes or min(_USUAL_PROCESSES, usable_cores())) - 1):
        get_context("spawn").Process(target=_serve_beside, args=(listener,), daemon=True).start()
    host = f"[{options.host}]" if is_six else options.host
    print(f"Serving on http://{host}:{listener.getsockname()[1]}", file=sys.stderr, flush=True)
    _serve(listener)


def _serve_beside(listener: socket.socket) -> None:
    follow_parent()
    _serve(listener)


def _serve(listener: socket.socket) -> None:
    # Waitress warns of every request that has to wait.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    create_server(
        create_app(), sockets=[listener], threads=_THREADS, max_request_body_size=_BUFFERED_BYTES, ident="aristotle"
    ).run()
