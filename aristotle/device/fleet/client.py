"""The coordinator: the one process that assigns jobs and writes the database, while workers come and go."""

import asyncio
import pickle
import sys
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, suppress
from pathlib import Path
from sqlite3 import Connection
from time import monotonic
from typing import Any

from distributed import Client
from tqdm import tqdm

from aristotle.device.collect.collection import Budget, Collection
from aristotle.device.fleet import relay
from aristotle.device.fleet.shift import PATIENCE_SECONDS, Campaign, DaskWorker, LostError, work_shift
from aristotle.device.fleet.survey import WorkerDevice
from aristotle.device.measure.busy import BusyError
from aristotle.errors import AristotleError, InputError, quoted
from aristotle.store.connection import connect
from aristotle.store.places import user_database
from aristotle.store.writing import device_identity

_CONNECT_SECONDS = 10
_WATCH_SECONDS = 1.0
_TRIES = 3


def collect_on_fleet(address: str, wanted: str | None, effort: Budget, seed: int) -> list[str]:
    """Returns the platforms' names."""

    async def run(connection: Connection, bars: ExitStack) -> list[str]:
        def begin(seen: WorkerDevice) -> Collection:
            return bars.enter_context(Collection(connection, seen.device, seen.limits, effort))

        async with _connected(address) as client:
            return await _Fleet(client, wanted, seed, begin).run()

    with connect(user_database(), create=True) as connection, ExitStack() as bars:
        return asyncio.run(run(connection, bars))


@asynccontextmanager
async def _connected(address: str) -> AsyncIterator[Any]:
    where = {"scheduler_file": address} if Path(address).is_file() else {"address": address}
    if "address" in where and ":" not in address:
        raise InputError(
            "--scheduler", f"must be an address such as tcp://host:8786, or a scheduler file, not {quoted(address)}"
        )
    async with AsyncExitStack() as stack:
        try:
            client: Any = Client(**where, timeout=_CONNECT_SECONDS, asynchronous=True, set_as_default=False)  # type: ignore[no-untyped-call]
            # Also one that never connects must be closed while the loop runs.
            stack.push_async_callback(client.close)
            # With a file that names no address, Dask would wait for ever.
            async with asyncio.timeout(2 * _CONNECT_SECONDS):
                await client
        except Exception as error:  # Dask meets a wrong file with all kinds, and even with an assertion
            why = str(error) or "nothing there gives its address"
            raise InputError("--scheduler", f"no Dask scheduler answers at {quoted(address)} ({why})") from None
        yield client


class _Fleet:
    def __init__(self, client: Any, wanted: str | None, seed: int, begin: Callable[[WorkerDevice], Collection]) -> None:
        self._client, self._wanted, self._seed, self._begin = client, wanted, seed, begin
        self._platforms: dict[tuple[Any, ...], Campaign] = {}
        # Workers of one host can see the same device. One has it, and the others stand by.
        self._turns: defaultdict[tuple[str, str], asyncio.Lock] = defaultdict(asyncio.Lock)
        self._surveys = 0
        self._changed = asyncio.Event()

    async def run(self) -> list[str]:
        tasks: dict[str, asyncio.Task[None]] = {}
        start = monotonic()
        try:
            while not self._is_over(start):
                try:
                    live = await asyncio.wait_for(self._client.nthreads(), PATIENCE_SECONDS)
                except (OSError, RuntimeError) as error:
                    raise AristotleError(
                        f"lost the connection to the scheduler ({error}); run this again to resume"
                    ) from None
                tasks |= {worker: asyncio.create_task(self._employ(worker)) for worker in live if worker not in tasks}
                for worker, task in list(tasks.items()):
                    if task.done() and not task.cancelled() and (fault := task.exception()):
                        raise fault.exceptions[0] if isinstance(fault, ExceptionGroup) else fault
                    if worker not in live:
                        _say(f"{worker} has left; its unfinished kernels go to others.")
                        tasks.pop(worker).cancel()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._changed.wait(), _WATCH_SECONDS)
                self._changed.clear()
        finally:
            for task in tasks.values():
                task.cancel()
            await asyncio.gather(*tasks.values(), return_exceptions=True)
        for platform in (share for share in self._platforms.values() if not share.is_finished):
            if platform.busy and not any(share.is_finished for share in self._platforms.values()):
                raise platform.busy
            _say(f"No worker is left for {platform.collection.device.name}; run this again to resume.")
        names = [share.collection.name for share in self._platforms.values() if share.collection.is_probed]
        if not names:
            raise AristotleError(f"no worker offered a device to measure in {PATIENCE_SECONDS:g} s")
        return names

    def _is_over(self, start: float) -> bool:
        if not self._platforms:
            return not self._surveys and monotonic() > start + PATIENCE_SECONDS
        return not self._surveys and all(share.is_finished or share.is_abandoned for share in self._platforms.values())

    async def _employ(self, worker: str) -> None:
        self._surveys += 1
        try:
            host, code, answer = await DaskWorker(self._client, worker).call(relay.survey, self._wanted or "")
        except LostError as error:
            _say(f"{worker} is left out ({error}); it needs Aristotle and an OpenCL driver.")
            return
        finally:
            self._surveys -= 1
        if code != relay.fingerprint():
            _say(f"{worker} is left out: it has another version of Aristotle.")
            return
        found: list[WorkerDevice] = pickle.loads(answer)
        # A CPU that compiles for a GPU cannot be timed meanwhile.
        chosen = [seen for seen in found if seen.device.kind != "cpu"] or found[:1]
        if not chosen:
            _say(f"{worker} is left out: it has no such OpenCL device that can build a kernel.")
        async with asyncio.TaskGroup() as devices:
            for seen in chosen:
                devices.create_task(self._attend(worker, host, seen))

    async def _attend(self, worker: str, host: str, seen: WorkerDevice) -> None:
        identity = device_identity(seen.device)
        if identity not in self._platforms:
            self._platforms[identity] = Campaign(self._begin(seen))
        platform = self._platforms[identity]
        platform.devices += 1
        try:
            for _ in range(_TRIES):
                async with self._turns[host, seen.slot]:
                    if platform.is_finished:
                        return None
                    _say(f"Measuring {seen.device.name} on {host}, through {worker}.")
                    try:
                        return await work_shift(DaskWorker(self._client, worker), seen, platform, self._seed)
                    except LostError as error:
                        _say(f"{seen.device.name} on {host} stopped ({error}).")
                    except BusyError as error:
                        _say(f"{host} is left out: {error}.")
                        platform.busy = BusyError(f"on {host}, {error}")
                        return None
        finally:
            platform.devices -= 1
            platform.attended_at = monotonic()
            self._changed.set()


def _say(text: str) -> None:
    tqdm.write(text, file=sys.stderr)
