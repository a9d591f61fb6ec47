"""Runs a platform's jobs on one device, through the station beside its Dask worker."""

import asyncio
import pickle
from collections.abc import Callable
from contextlib import suppress
from time import monotonic
from typing import Any, NamedTuple
from uuid import uuid4

from aristotle.device.collect.collection import Collection
from aristotle.device.fleet import relay
from aristotle.device.fleet.messages import LEASE_SECONDS, Begin, RatesRequest
from aristotle.device.fleet.share import Share
from aristotle.device.fleet.survey import WorkerDevice
from aristotle.device.measure.busy import BusyError, shipped_rates
from aristotle.device.measure.trial import PairJob
from aristotle.errors import AristotleError

PATIENCE_SECONDS = 60.0  # for a first worker, and for another when a platform's last is lost
_IDLE_SECONDS = 0.2
_ANSWER_SECONDS = 300


class LostError(Exception):
    """A worker or its station did not answer, or refused."""


class DaskWorker(NamedTuple):
    client: Any
    address: str

    async def call(self, function: Callable[..., Any], *arguments: Any, seconds: float = _ANSWER_SECONDS) -> Any:
        """Not as a task: Dask would keep a task for a lost worker waiting, and hold a thread for each device."""
        try:
            answers = await asyncio.wait_for(self.client.run(function, *arguments, workers=[self.address]), seconds)
        # Whatever went wrong on the worker arrives as itself.
        except Exception as error:
            raise LostError(" ".join(str(error).split())[:200] or type(error).__name__) from None
        return answers[self.address]


class Campaign:
    """One platform's collection, as its devices share it."""

    def __init__(self, collection: Collection) -> None:
        self.collection = collection
        self.share: Share | None = None
        self.probing = asyncio.Lock()
        self.devices = 0  # at work, or standing by
        self.attended_at = monotonic()
        self.busy: BusyError | None = None  # why a device was left out

    @property
    def is_finished(self) -> bool:
        return bool(self.share and self.share.is_finished)

    @property
    def is_abandoned(self) -> bool:
        return not self.devices and (bool(self.busy) or monotonic() > self.attended_at + PATIENCE_SECONDS)


async def work_shift(worker: DaskWorker, seen: WorkerDevice, campaign: Campaign, seed: int) -> None:
    """Until the platform is finished. However it ends, each job that it took is stored or given back."""
    station, collection = uuid4().hex, campaign.collection
    out: list[PairJob] = []

    async def ask(request: object) -> Any:
        answer = await worker.call(relay.ask_station, station, pickle.dumps(request))
        reply = pickle.loads(answer) if answer else AristotleError("its process ended")
        if isinstance(reply, BusyError):
            raise reply
        if isinstance(reply, AristotleError):
            raise LostError(str(reply))
        return reply

    try:
        async with campaign.probing:
            await worker.call(relay.open_station, station, seen.number, seen.slot)
            if not collection.is_probed:
                collection.add(await ask(RatesRequest(shipped_rates(seen.device))))
            share = campaign.share = campaign.share or Share(collection.rounds(seed))
        await ask(Begin(collection.rates))
        wanted_batches, asked_at = 2, monotonic()
        while not share.is_finished:
            order = share.take(wanted_batches)
            out += order.jobs
            # An idle station is asked only often enough to keep its lease.
            if not out and monotonic() < asked_at + LEASE_SECONDS / 4:
                await asyncio.sleep(0 if share.is_finished else _IDLE_SECONDS)
                continue
            outcomes, dropped, wanted_batches = await ask(order)
            asked_at = monotonic()
            for outcome in outcomes:
                collection.record(outcome)
                out.remove(outcome.job)
                share.settle()
            out = [job for job in out if job not in dropped]
            share.give_back(dropped)
    finally:
        if campaign.share:
            campaign.share.give_back(out)
        with suppress(LostError):
            await worker.call(relay.close_station, station, seconds=2)
