"""The time and memory that `aristotle profile` takes to analyse a million groups and write its trace and picture.

python -m benchmarks.speed.profile [--groups N]

The recording is made up, in the shape of a GPU's: 132 units that hold 32 groups each, and three runs of each variant.
"""

import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from benchmarks import script_parser

UNITS, FITTING = 132, 32


def write_recording(path: Path, groups: int, names: tuple[str, ...]) -> None:
    import numpy as np

    from aristotle.costmodel.occupancy.limits import Usage
    from aristotle.tools.profiling.recording import Recording, Run, Variant, save

    random, slots = np.random.default_rng(0), UNITS * FITTING

    def run() -> Run:
        durations_ns = 32 * random.integers(200, 500, (-(-groups // slots), slots))
        durations_ns.ravel()[groups - 10 : groups] *= 100  # a tail and an imbalance, so that all the analysis runs
        ends_ns = durations_ns.cumsum(axis=0)
        unit = (np.arange(groups) % slots % UNITS).astype(np.int16)
        return Run((ends_ns - durations_ns).ravel()[:groups], ends_ns.ravel()[:groups], unit)

    usage = Usage(32, 32)
    variants = tuple(Variant(name, (run(), run(), run()), 3e3, 3e3, 0, "identical", usage, usage) for name in names)
    save(Recording("made_up", "no device", "sm_90", UNITS, 32, (32 * groups, 1, 1), (32, 1, 1), variants), path)


def main() -> None:
    parser = script_parser(__doc__)
    parser.add_argument("--groups", type=int, default=10**6)
    groups = parser.parse_args().groups
    for names in (("original",), ("original", "staged")):
        with TemporaryDirectory() as folder:
            # In another process, since a child's peak memory starts from its parent's.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(write_recording, Path(folder, "made.npz"), groups, names).result()
            for outputs in ((), ("--trace", "trace.json", "--plot", "picture.png")):
                command, began = [sys.executable, "-m", "aristotle", "profile", "made.npz", *outputs], perf_counter()
                with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as own:
                    _, status, used = os.wait4(own.pid, 0)
                assert status == 0, status
                print(
                    f"{len(names)} x {groups:,} groups, {'with trace and picture' if outputs else 'summary alone'}:",
                    f"{perf_counter() - began:.1f} s ({used.ru_utime + used.ru_stime:.1f} s of CPU),",
                    f"{used.ru_maxrss * 1024 / 1e6:.0f} MB",
                    flush=True,
                )


if __name__ == "__main__":
    main()
