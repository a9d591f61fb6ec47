"""A worker on which kernels of certain grid widths go wrong, as they can in a real driver."""

import os
import signal

from aristotle.device.measure import worker
from aristotle.device.measure.trial import PairTrial

HANGS, CRASHES, CRASHES_COMPILER, DOES_NOT_BUILD = 64, 96, 128, 160


def work(device_number, pipe):
    source, check = PairTrial.source, PairTrial.check

    def faulty_source(trial):
        width = trial.kernel.grid[0]
        if width == CRASHES_COMPILER:
            os.kill(os.getpid(), signal.SIGKILL)
        start = {HANGS: "while (*(volatile __global float *)a > 0);", DOES_NOT_BUILD: "nonsense"}.get(width, "")
        return source(trial).replace("float sum", f"{start} float sum")

    def faulty_check(trial):
        if trial.kernel.grid[0] == CRASHES:
            os.kill(os.getpid(), signal.SIGKILL)
        check(trial)

    PairTrial.source, PairTrial.check = faulty_source, faulty_check
    worker.work(device_number, pipe)
