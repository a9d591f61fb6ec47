"""`aristotle serve` under load, with the clients on the same cores. No request is made twice. Needs Linux.

python -m benchmarks.speed.service [--seconds 60] [--clients 64] [PART...]

  maps      only catalogue MAPs: the rate, and the processor time that a request costs
  clients   one client in ten sends source, and the others MAPs
  requests  every client sends source in one request of ten
  overload  five times the clients all send source, beside a few that send MAPs

Each part has a fresh server and counts from its first request. A client sends its next request as soon as it has
an answer, and ignores Retry-After. The exit status is 1 if a target is missed.
"""

import asyncio
import os
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.resources import files
from itertools import count
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from time import perf_counter, sleep
from typing import Any, NamedTuple

import aiohttp
import numpy as np

from benchmarks import script_parser
from benchmarks.speed.prediction import COMMAND, catalogue_requests

MOST_P99_MS = 250
MOST_GROWTH = 1.05  # from the middle of a run to its end
LEAST_RATE, MOST_MEGABYTES = 300, 200
PARTS = ("maps", "clients", "requests", "overload")


class Sample(NamedTuple):
    outcome: str  # the status, or the error
    ms: float


@contextmanager
def served() -> Iterator[tuple[str, int]]:
    """The address and the process of a server that has only the shipped platforms."""
    with TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
        environment = {**os.environ, "ARISTOTLE_HOME": folder}
        with subprocess.Popen([*COMMAND, "serve", "--port", "0"], stderr=log, env=environment) as server:
            try:
                while "\n" not in (said := Path(log.name).read_text()) and server.poll() is None:
                    sleep(0.05)
                if not said.startswith("Serving on"):
                    raise SystemExit(said)
                yield said.split()[2], server.pid
            finally:
                server.terminate()


def application_sources() -> list[str]:
    paths = sorted(Path(str(files("aristotle.kernels.applications"))).iterdir())
    return [path.read_text() for path in paths if path.suffix in (".cl", ".cu", ".hip")]


def source_requests(seed: int) -> Iterator[dict[str, Any]]:
    random, sources = Random(seed), application_sources()
    for number in count():
        yield {"source": f"// {number}\n{random.choice(sources)}", "platform": "h100"}


def family(process: int) -> list[int]:
    found = [process]
    for path in Path(f"/proc/{process}/task").glob("*/children"):
        with suppress(OSError):
            found += [own for child in path.read_text().split() for own in family(int(child))]
    return found


def megabytes(process: int) -> float:
    """Resident, with shared libraries counted once for each process."""
    pages = 0
    for own in family(process):
        with suppress(OSError):
            pages += int(Path(f"/proc/{own}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def cpu_ms(processes: list[int]) -> float:
    fields = (Path(f"/proc/{own}/stat").read_text().rpartition(")")[2].split() for own in processes)
    return 1000 * sum(int(own[11]) + int(own[12]) for own in fields) / os.sysconf("SC_CLK_TCK")


async def load(
    address: str, process: int, clients: int, seconds: float, sends_source: Callable[[int, int], bool]
) -> tuple[dict[str, list[Sample]], list[float]]:
    """The samples by kind of request, and the memory at even steps. `sends_source` takes a client and its turn."""
    bodies = {"MAP": catalogue_requests(3), "source": source_requests(4)}
    samples: dict[str, list[Sample]] = defaultdict(list)
    memory, end = [], perf_counter() + seconds

    async def client(session: aiohttp.ClientSession, number: int) -> None:
        for turn in count():
            if (start := perf_counter()) > end:
                return
            kind = "source" if sends_source(number, turn) else "MAP"
            try:
                async with session.post(f"{address}/predict", json=next(bodies[kind])) as reply:
                    await reply.read()
                    outcome = str(reply.status)
                    outcome += " without Retry-After" * (reply.status == 503 and "Retry-After" not in reply.headers)
            except (aiohttp.ClientError, TimeoutError) as error:
                outcome = type(error).__name__
            samples[kind].append(Sample(outcome, 1000 * (perf_counter() - start)))

    async def watch() -> None:
        for _ in range(6):
            await asyncio.sleep(seconds / 6)
            memory.append(megabytes(process))

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        await asyncio.gather(watch(), *(client(session, number) for number in range(clients)))
    return samples, memory


def run(part: str, clients: int, seconds: float) -> dict[str, bool]:
    """Prints the figures, and gives whether each target is met."""
    clients, sends_source = {
        "maps": (clients, lambda client, turn: False),
        "clients": (clients, lambda client, turn: client % 10 == 0),
        "requests": (clients, lambda client, turn: (client + turn) % 10 == 0),
        "overload": (5 * clients + 4, lambda client, turn: client >= 4),
    }[part]
    seconds = seconds if part in ("clients", "requests") else seconds / 3
    print(f"{part}: {clients} clients for {seconds:.0f} s", flush=True)
    with served() as (address, process):
        gateway, *workers = family(process)
        before = cpu_ms([gateway]), cpu_ms(workers)
        samples, memory = asyncio.run(load(address, process, clients, seconds, sends_source))
        spent = cpu_ms([gateway]) - before[0], cpu_ms(workers) - before[1]
    for kind, own in sorted(samples.items()):
        for outcome, number in sorted(Counter(sample.outcome for sample in own).items()):
            median, p99 = np.percentile([sample.ms for sample in own if sample.outcome == outcome], [50, 99])
            print(
                f"  {kind} {outcome}: {number} ({number / len(own):.1%}), {number / seconds:.0f} a second,"
                f" {median:.0f} ms at the median, {p99:.0f} ms at the 99th percentile"
            )
    print(f"  memory at each sixth: {', '.join(f'{own:.0f}' for own in memory)} MB")
    share = {kind: np.mean([sample.outcome == "200" for sample in own]) for kind, own in samples.items()}
    targets = {
        "no error but 503": all(sample.outcome in ("200", "503") for own in samples.values() for sample in own),
        "99% of MAP requests answered": share["MAP"] >= 0.99,
    }
    if part == "maps":
        gateway_ms, workers_ms = (own / len(samples["MAP"]) for own in spent)
        print(f"  processor time for a request: {gateway_ms:.2f} ms in the gateway, {workers_ms:.2f} ms in a worker")
        targets[f"{LEAST_RATE} a second"] = len(samples["MAP"]) / seconds >= LEAST_RATE
        targets[f"under {MOST_MEGABYTES} MB"] = max(memory) < MOST_MEGABYTES
    elif part != "overload":
        targets["half of the source requests answered"] = share["source"] >= 0.5
        targets[f"MAPs in {MOST_P99_MS} ms"] = np.percentile([own.ms for own in samples["MAP"]], 99) <= MOST_P99_MS
        targets["flat memory"] = memory[-1] <= MOST_GROWTH * memory[2]
    return targets


def main() -> int:
    parser = script_parser(__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--clients", type=int, default=64)
    options, status = parser.parse_args(), 0
    for part in options.parts:
        missed = [target for target, is_met in run(part, options.clients, options.seconds).items() if not is_met]
        print(f"  missed: {'; '.join(missed)}" if missed else "  every target is met", flush=True)
        status |= bool(missed)
    return status


if __name__ == "__main__":
    sys.exit(main())
