"""Whether `collect --quick` stores the same speed-ups on a loaded NVIDIA GPU as on a quiet one, and what that costs.

python -m benchmarks.accuracy.busy_device OUT quiet again loaded [release release-loaded --release CHECKOUT]

Each run collects into a fresh data folder under OUT, and later calls add to the runs there. In a loaded run, another
process multiplies matrices and streams memory with CuPy for a third of the `quiet` run's time, in three spells. The
`release` runs use the package in CHECKOUT, such as that of a commit which does not watch the device.
"""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path
from time import monotonic, sleep

import numpy as np

from benchmarks import script_parser

RUNS = ("release", "quiet", "again", "loaded", "release-loaded")
SPELL_STARTS = (0.12, 0.35, 0.58)  # as shares of a quiet run's time
LOAD = """
import sys, time, cupy
matrix, stream = cupy.random.rand(4096, 4096, dtype="f"), cupy.random.rand(2**27, dtype="f")
def work():
    matrix @ matrix
    for _ in range(4):
        cupy.add(stream, 1, out=stream)
    cupy.cuda.Device().synchronize()
work()
print(flush=True)
for line in sys.stdin:
    end = time.monotonic() + float(line)
    while time.monotonic() < end:
        work()
"""


def collect(home: Path, package: Path, quiet_seconds: float | None) -> None:
    """Under load, if the time of a quiet run is given."""
    shutil.rmtree(home, ignore_errors=True)
    home.mkdir(parents=True)
    command = [sys.executable, "-m", "aristotle", "collect", "--quick", "--device", "gpu"]
    environment = os.environ | {"ARISTOTLE_HOME": str(home), "CUDA_CACHE_DISABLE": "1"}
    with ExitStack() as stack:
        if quiet_seconds:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            load = stack.enter_context(subprocess.Popen([sys.executable, "-c", LOAD], **pipes))
            assert load.stdout.readline(), "the load needs CuPy"
        log, start = stack.enter_context((home / "log").open("w")), monotonic()
        run = stack.enter_context(subprocess.Popen(command, cwd=package, env=environment, stdout=log, stderr=log))
        for share in SPELL_STARTS if quiet_seconds else ():
            sleep(max(0, start + share * quiet_seconds - monotonic()))
            print(quiet_seconds / 3 / len(SPELL_STARTS), file=load.stdin, flush=True)
        if run.wait():
            sys.exit((home / "log").read_text()[-2000:])
        (home / "seconds").write_text(str(monotonic() - start))


def speedups(home: Path) -> dict[tuple[object, ...], float]:
    query = (
        "SELECT key, run, stage, fill, pitch, chunk, reads, naive_us / staged_us"
        " FROM pairs JOIN kernels ON id = kernel WHERE run > 0"
    )
    with closing(sqlite3.connect(home / "measurements.sqlite")) as connection:
        return {tuple(pair): speedup for *pair, speedup in connection.execute(query)}


def report(out: Path) -> None:
    homes = {name: out / name for name in RUNS if (out / name / "seconds").exists()}
    found = {name: speedups(home) for name, home in homes.items()}
    for name, home in homes.items():
        seconds, waits = float((home / "seconds").read_text()), (home / "log").read_text().count("Waiting")
        print(f"{name}: {len(found[name]):,} pairs in {seconds:.1f} s, {waits} notices of a wait")
    for name, other in [(name, "quiet") for name in found if name != "quiet"] + [("release-loaded", "release")]:
        if name in found and other in found:
            common = found[name].keys() & found[other].keys()
            errors = np.expm1(np.abs(np.log([found[name][pair] / found[other][pair] for pair in common])))
            figures = {f"p{at}": f"{np.percentile(errors, at):.2%}" for at in (50, 95, 99)} if common else {}
            print(f"{name} against {other}, {len(common):,} pairs: {json.dumps(figures)}", end="")
            print(f", {np.count_nonzero(errors > 0.1)} off by over 10%", flush=True)


def main() -> None:
    parser = script_parser(__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("runs", nargs="+", choices=RUNS)
    parser.add_argument("--release", type=Path, metavar="CHECKOUT")
    options = parser.parse_args()
    out = options.out.absolute()
    if any("release" in name for name in options.runs) and not options.release:
        parser.error("the release runs need --release")
    for name in options.runs:
        quiet_seconds = float((out / "quiet" / "seconds").read_text()) if "loaded" in name else None
        collect(out / name, options.release if "release" in name else Path.cwd(), quiet_seconds)
    report(out)


if __name__ == "__main__":
    main()
