"""A process beside a Dask worker that has one device, and measures what the client sends.

A driver's crash must not take the worker down. Each request gets one answer; both stay pickled on their way through.
"""

import pickle
import threading
from collections import deque
from contextlib import ExitStack
from queue import Empty

from aristotle.device.fleet.messages import LEASE_SECONDS, Begin, Delivery, Order, RatesRequest
from aristotle.device.measure.busy import WaitNotifier
from aristotle.device.measure.devices import OpenCLDevice, find_devices
from aristotle.device.measure.lock import device_lock
from aristotle.device.measure.pool import Pool, worker_count
from aristotle.device.measure.probes import measure_rates
from aristotle.device.measure.trial import PairJob, PairResults
from aristotle.errors import AristotleError
from aristotle.store.records import Rates
from aristotle.supervised import ParentPipe

_LONGEST_WAIT_SECONDS = 2.0


class Backlog:
    """The jobs that wait for the pool. It can run dry and be filled again, so the pool never has to drain."""

    def __init__(self, number: int, found: OpenCLDevice, rates: Rates) -> None:
        self._workers = worker_count(found.device)
        self._changed = threading.Condition()
        self._jobs: deque[PairJob] = deque()
        self._outcomes: list[PairResults] = []
        self._batch = self._running_batch = 1
        self._error: Exception | None = None
        threading.Thread(target=self._measure, args=(number, found, rates), daemon=True).start()

    def __iter__(self) -> "Backlog":
        return self

    def __next__(self) -> PairJob:
        with self._changed:
            # A new round's batches start with the pool's next run.
            if not self._jobs or self._batch != self._running_batch:
                raise StopIteration
            return self._jobs.popleft()

    def exchange(self, order: Order) -> Delivery:
        with self._changed:
            self._batch = order.batch
            self._jobs += order.jobs
            dropped = [self._jobs.pop() for _ in range(len(self._jobs) * order.is_late)]
            self._changed.notify_all()
            # Few messages, since on a CPU each one competes with the timing.
            self._changed.wait_for(lambda: self._error or (self._outcomes and self._is_low()), _LONGEST_WAIT_SECONDS)
            if self._error and not self._outcomes:
                raise self._error
            outcomes, self._outcomes = self._outcomes, []
            return Delivery(outcomes, dropped, 2 * self._workers - len(self._jobs) // self._batch)

    def _is_low(self) -> bool:
        return len(self._jobs) < self._workers * self._batch

    def _measure(self, number: int, found: OpenCLDevice, rates: Rates) -> None:
        try:
            with Pool(number, found.device, expected=rates) as pool:
                while True:
                    with self._changed:
                        self._changed.wait_for(lambda: self._jobs)
                        self._running_batch = self._batch
                    for outcome in pool.run(self, self._running_batch):
                        with self._changed:
                            self._outcomes.append(outcome)
                            self._changed.notify_all()
        except Exception as error:
            with self._changed:
                self._error = error
                self._changed.notify_all()


class Station:
    def __init__(self, number: int, slot: str) -> None:
        self._number = number
        self._found = find_devices()[number]
        self._backlog: Backlog | None = None
        # Held to this process's end. The wait outlasts the station of a killed client.
        self._held = ExitStack()
        self._held.enter_context(device_lock(slot, self._found.device.name, "collect --scheduler", 2 * LEASE_SECONDS))

    def answer(self, request: RatesRequest | Begin | Order) -> Rates | Delivery | None:
        if isinstance(request, RatesRequest):
            return measure_rates(self._found, request.expected, WaitNotifier())
        if isinstance(request, Begin):
            self._rates = request.rates
            return None
        self._backlog = self._backlog or Backlog(self._number, self._found, self._rates)
        return self._backlog.exchange(request)


def serve(number: int, slot: str, pipe: ParentPipe) -> None:
    station: Station | None = None
    while True:
        try:
            request = pickle.loads(pipe.receive(LEASE_SECONDS))
        except Empty:
            return  # the pool's processes follow this one
        reply: object
        try:
            station = station or Station(number, slot)
            reply = station.answer(request)
        except AristotleError as error:
            reply = error
        except Exception as error:
            reply = AristotleError(str(error) or type(error).__name__)
        pipe.send(pickle.dumps(reply))
