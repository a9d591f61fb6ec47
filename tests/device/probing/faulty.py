"""A probe that goes wrong in the way that $PROBE_FAULT names, after one good finding."""

import os
import signal
import time

from aristotle.store.probes import VariantResult


def run(found, quick):
    yield VariantResult("first", "ok", {"pid": os.getpid()})
    fault = os.environ["PROBE_FAULT"] if quick else None
    if fault == "crash":
        os.write(2, b"the driver's last words\n")
        os.kill(os.getpid(), signal.SIGKILL)
    if fault == "hang":
        time.sleep(600)
    if fault == "raise":
        raise KeyError("sum0")
