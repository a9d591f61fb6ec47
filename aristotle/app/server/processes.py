"""The gateway's hold on a worker: what `children.Child` does, on asyncio's pipes.

Predicting holds Python's lock, and only a process can be capped in memory or stopped at will.
"""

import asyncio
import os
import pickle
import signal
import sys
from contextlib import suppress
from typing import Any

from aristotle.app.server.jobs import LaneName, Limits
from aristotle.children import child_command
from aristotle.supervised import SIZE_BYTES, framed

LOST = (OSError, EOFError)  # what asking a worker raises if it ends, or takes too long
STOP_SECONDS = 5
_START_SECONDS = 120
# Threads of BLAS would only spin, on matrices as small as a prediction's.
_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class WorkerSlot:
    """One place in a lane, and the process that fills it for the time being."""

    def __init__(self, lane: LaneName, limits: Limits) -> None:
        self.lane, self.limits = lane, limits
        self.process: asyncio.subprocess.Process | None = None

    @property
    def is_up(self) -> bool:
        return self.process is not None and self.process.returncode is None

    async def start(self, niceness: int) -> None:
        """`niceness` holds until it is ready, when it takes on its lane's."""
        pipe = asyncio.subprocess.PIPE
        self.process = await asyncio.create_subprocess_exec(
            *child_command("aristotle.app.server.worker:main"),
            stdin=pipe,
            stdout=pipe,
            env={**os.environ, **_ONE_THREAD},
            process_group=None if sys.platform == "win32" else 0,
        )
        if sys.platform != "win32":
            os.setpriority(os.PRIO_PROCESS, self.process.pid, os.nice(0) + niceness)
        await self.exchange((self.lane, self.limits), _START_SECONDS)

    async def exchange(self, value: object, seconds: float) -> Any:
        assert self.process and self.process.stdin and self.process.stdout
        self.process.stdin.write(framed(pickle.dumps(value)))
        replies = self.process.stdout
        async with asyncio.timeout(seconds):
            return pickle.loads(await replies.readexactly(int.from_bytes(await replies.readexactly(SIZE_BYTES))))

    async def stop(self, grace_seconds: float = STOP_SECONDS) -> None:
        """Left to end by itself, it takes its parser and that one's scratch folder along."""
        if (process := self.process) and process.stdin:
            if grace_seconds:
                process.stdin.close()
                with suppress(TimeoutError):
                    await asyncio.wait_for(process.wait(), grace_seconds)
            if process.returncode is None:
                process.kill()
                await process.wait()
            await _outlast(process.pid)
        self.process = None


async def _outlast(group: int) -> None:
    """The parser of a worker that was killed ends by itself, once it sees that."""
    if sys.platform != "win32":
        with suppress(OSError):
            for _ in range(100):
                os.killpg(group, 0)
                await asyncio.sleep(0.02)
            os.killpg(group, signal.SIGKILL)
