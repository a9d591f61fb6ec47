"""How long predictions take: in Python, as a cold command, and over HTTP. No request is made twice.

python -m benchmarks.speed.prediction

The HTTP part needs Linux and `wrk`.
"""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from time import perf_counter, sleep
from typing import Any

import numpy as np

import aristotle
from aristotle.device.collect.spread import spread
from aristotle.device.measure.groups import GroupLimits
from aristotle.device.measure.scale import Scale
from aristotle.ir.catalogue import CATALOGUE
from benchmarks import script_parser

COMMAND = [sys.executable, "-m", "aristotle"]
GPU_SCALE = Scale(2**32, 2**32, 2**26, 2**29, GroupLimits(1024), True)
WRK_SCRIPT = """
local bodies = io.lines("%s")
request = function() return wrk.format("POST", "/predict", nil, bodies()) end
"""


def catalogue_requests(seed: int, maps: tuple[int, ...] = (1, 2)) -> Iterator[dict[str, Any]]:
    """Grids from 128 to 65,536 a side, in three groups."""
    random, seen = Random(seed), set()
    while True:
        ids = random.sample(list(CATALOGUE), random.choice(maps))
        grid = tuple(32 * round(2 ** random.uniform(2, 11)) for _ in "xy")
        if (grid, *ids) not in seen:
            seen.add((grid, *ids))
            yield {"maps": ids, "grid": grid, "group": random.choice([[16, 16], [32, 8], [8, 8]]), "platform": "h100"}


def time_calls(name: str, requests: list[dict[str, Any]]) -> None:
    times = []
    for request in requests:
        start = perf_counter()
        aristotle.predict(**request)
        times.append(1000 * (perf_counter() - start))
    median, slow = np.percentile(times, [50, 90])
    print(f"{name}: {median:.2f} ms at the median, {slow:.2f} ms at the 90th percentile")


def time_command() -> None:
    times = []
    for side in range(1000, 1009):
        start = perf_counter()
        subprocess.run([*COMMAND, "predict", "205", "302", f"--grid={side},{side}"], check=True, capture_output=True)
        times.append(perf_counter() - start)
    print(f"cold command: {np.median(times):.2f} s at the median")


def resident_megabytes(process: int) -> float:
    """At their peaks, of the process and its children."""
    children = Path(f"/proc/{process}/task/{process}/children").read_text().split()
    peak = Path(f"/proc/{process}/status").read_text().split("VmHWM:")[1].split()[0]
    return int(peak) * 1024 / 1e6 + sum(resident_megabytes(int(child)) for child in children)


def time_http() -> None:
    with (
        TemporaryDirectory() as folder,
        subprocess.Popen([*COMMAND, "serve", "--port", "0"], stderr=subprocess.PIPE, text=True) as server,
    ):
        try:
            address = server.stderr.readline().split()[-1]
            sleep(2)
            bodies, script = Path(folder, "bodies"), Path(folder, "post.lua")
            script.write_text(WRK_SCRIPT % bodies)
            # The first round warms the server up.
            for seed in (3, 4):
                bodies.write_text("".join(json.dumps(r) + "\n" for r in islice(catalogue_requests(seed), 30_000)))
                report = subprocess.check_output(["wrk", "-t1", "-c16", "-d10s", "-s", script, address], text=True)
            errors = "some answers were errors" if "Non-2xx" in report else "no errors"
            rate = re.findall(r"Requests/sec:\s*(\S+)", report)[0]
            print(f"HTTP: {float(rate):.0f} requests/s, {errors}, {resident_megabytes(server.pid):.0f} MB")
        finally:
            server.kill()


def main() -> None:
    time_calls("catalogue, first 500 requests", list(islice(catalogue_requests(0), 500)))
    time_calls("one catalogue MAP", list(islice(catalogue_requests(1, (1,)), 500)))
    time_calls("two catalogue MAPs", list(islice(catalogue_requests(2, (2,)), 500)))
    general = [{**description, "platform": "h100"} for description in islice(spread(GPU_SCALE, seed=11), 500)]
    time_calls("general kernels of one to four MAPs", general)
    time_command()
    time_http()


if __name__ == "__main__":
    script_parser(__doc__).parse_args()
    main()
