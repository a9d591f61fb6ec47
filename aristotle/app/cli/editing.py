"""`lsp`."""

import gc
import logging
import os
import sys
from argparse import Namespace

from aristotle.app.lsp.server import Server


def run_lsp(options: Namespace) -> None:
    # The protocol gets streams of its own, so that nothing a library or a child reads or prints can corrupt it.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    logging.basicConfig(level=logging.WARNING)
    # It warns of every notification that a server has no use for.
    logging.getLogger("pygls").setLevel(logging.ERROR)
    server = Server()
    # Or else every few checks would stall while the collector walks all the modules.
    gc.freeze()
    server.start_io(requests, replies)
    sys.stderr.flush()
    # A plain exit would wait for an analysis that is under way.
    os._exit(0 if server.was_shut_down else 1)
