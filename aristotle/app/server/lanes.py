"""A lane: a bounded queue, and the workers that serve it."""

import asyncio
import logging
from collections import deque
from math import ceil, inf
from time import monotonic
from typing import NamedTuple

from aristotle.app.server.jobs import HttpJob, LaneName, Limits, Reply, WorkerReply, refusal, too_costly
from aristotle.app.server.processes import LOST, STOP_SECONDS, WorkerSlot

_MEMORY_OF_MEAN = 0.9

_log = logging.getLogger("aristotle")


class _Waiting(NamedTuple):
    job: HttpJob
    result: asyncio.Future[Reply | LaneName]
    expiry: asyncio.TimerHandle


class Lane:
    def __init__(self, name: LaneName, limits: Limits, processes: int) -> None:
        self.name, self.limits = name, limits
        self._workers = [WorkerSlot(name, limits) for _ in range(processes)]
        # The one used last is used next, so that others start only when they are needed.
        self._idle = self._workers.copy()
        self._queue: deque[_Waiting] = deque()
        self._tasks: set[asyncio.Task[None]] = set()
        self._starting = asyncio.Lock()
        self._mean_seconds = 0.0

    async def start(self) -> None:
        await asyncio.gather(*(worker.start(self.limits.niceness) for worker in self._workers))

    async def stop(self) -> None:
        """What still runs by now has no client."""
        busy = [worker for worker in self._workers if worker not in self._idle]
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await asyncio.gather(*(worker.stop(0 if worker in busy else STOP_SECONDS) for worker in self._workers))

    async def ask(self, job: HttpJob) -> Reply | LaneName:
        is_long = self._backlog_seconds > self.limits.wait_seconds / 2
        if len(self._queue) >= min(self.limits.waiting, self.limits.always_admitted if is_long else inf):
            return self._busy()
        loop = asyncio.get_running_loop()
        result: asyncio.Future[Reply | LaneName] = loop.create_future()
        waiting = _Waiting(job, result, loop.call_later(self.limits.wait_seconds, self._expire, result))
        self._queue.append(waiting)
        if self._idle:
            task = loop.create_task(self._work(self._idle.pop()))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        try:
            return await result
        finally:
            if not waiting.expiry.cancelled():  # it never ran: it waited too long, or its client left
                waiting.expiry.cancel()
                self._queue.remove(waiting)

    @property
    def _backlog_seconds(self) -> float:
        return len(self._queue) * self._mean_seconds / len(self._workers)

    def _busy(self) -> Reply:
        seconds = max(1, ceil(min(self._backlog_seconds, self.limits.wait_seconds)))
        return refusal(503, f"The server is busy; try again in {seconds} s.", retry_seconds=seconds)

    def _expire(self, result: asyncio.Future[Reply | LaneName]) -> None:
        if not result.done():
            result.set_result(self._busy())

    async def _work(self, worker: WorkerSlot) -> None:
        while self._queue:
            if not worker.is_up:
                await self._revive(worker)
                continue
            count = max(1, min(self.limits.batch, len(self._queue) // (2 * len(self._workers))))
            taken = [self._queue.popleft() for _ in range(count)]
            for waiting in taken:
                waiting.expiry.cancel()
            if taken := [waiting for waiting in taken if not waiting.result.done()]:
                replies = await self._run(worker, [waiting.job for waiting in taken])
                for waiting, reply in zip(taken, replies, strict=True):
                    if not waiting.result.done():
                        waiting.result.set_result(reply.result)
                if any(reply.is_last for reply in replies):
                    await worker.stop()
        self._idle.insert(len(self._idle) if worker.is_up else 0, worker)

    async def _revive(self, worker: WorkerSlot) -> None:
        """Starting costs as much as some hundred quick requests, so only one that all wait for is hurried."""
        async with self._starting:
            is_alone = not any(other.is_up for other in self._workers)
            try:
                if self._queue:
                    await worker.start(self.limits.niceness // (2 if is_alone else 1))
            except LOST as error:
                await worker.stop(0)
                _log.warning("A worker of the %s lane could not start: %r", self.name, error)
                await asyncio.sleep(1)

    async def _run(self, worker: WorkerSlot, jobs: list[HttpJob]) -> list[WorkerReply]:
        start = monotonic()
        try:
            replies, log_lines = await worker.exchange(jobs, self.limits.wall_seconds)
        except LOST as error:
            await worker.stop(0)
            _log.warning("A worker of the %s lane was lost: %r", self.name, error)
            if isinstance(error, TimeoutError) and len(jobs) == 1:
                return [WorkerReply(too_costly(f"{self.limits.wall_seconds:g} s"))]
            lost = refusal(503, "The worker process ended during this request; try again.", retry_seconds=1)
            return [WorkerReply(lost)] * len(jobs)
        self._mean_seconds += (1 - _MEMORY_OF_MEAN) * ((monotonic() - start) / len(jobs) - self._mean_seconds)
        for line in log_lines:
            _log.warning("%s", line)
        return list(replies)
