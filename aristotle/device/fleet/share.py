"""Distributes one platform's jobs among its identical devices."""

from collections import deque
from collections.abc import Iterator
from itertools import islice
from time import monotonic

from aristotle.device.collect.collection import Round
from aristotle.device.fleet.messages import Order
from aristotle.device.measure.trial import PairJob


class Share:
    """A job is out with at most one device, until it is settled or given back."""

    def __init__(self, rounds: Iterator[Round]) -> None:
        self._rounds = rounds
        self._round = next(rounds, None)
        self._returned: deque[PairJob] = deque()
        self._out = 0

    @property
    def is_finished(self) -> bool:
        return self._round is None

    def take(self, batches: int) -> Order:
        """It has no jobs while the round waits for those that are out."""
        while round_ := self._round:
            is_late = monotonic() >= round_.deadline
            count = 0 if is_late else max(batches, int(not self._out)) * round_.batch
            jobs = [self._returned.popleft() for _ in range(min(count, len(self._returned)))]
            jobs += islice(round_.jobs, count - len(jobs))
            self._out += len(jobs)
            if self._out:
                return Order(jobs, round_.batch, is_late)
            self._round = next(self._rounds, None)
        return Order([], 1, True)

    def settle(self) -> None:
        """One job's outcome is stored."""
        self._out -= 1

    def give_back(self, jobs: list[PairJob]) -> None:
        self._out -= len(jobs)
        self._returned += jobs
