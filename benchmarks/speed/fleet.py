"""What collecting through Dask costs against a plain `collect`, and what is stored when processes are killed.

python -m benchmarks.speed.fleet [cost] [kills]

Both start a real cluster on loopback. `cost` has each way measure the same kernels from the same stored recipe,
in turn, with PoCL's cache off, for about as long as `--quick` measures. Its time is the whole command's,
up to training.
"""

import os
import shutil
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import script_parser
from tests.device.fleet.cluster import Cluster, collecting, finish, stored, wait_for, worker_at_work


def cost(folder: Path, cluster: Cluster, kernels: int = 90, rounds: int = 2) -> None:
    cluster.add_worker(POCL_KERNEL_CACHE="0")
    os.environ["POCL_KERNEL_CACHE"] = "0"
    seconds: dict[str, list[float]] = {"plain": [], "fleet": []}
    for number, way in enumerate(["plain", "fleet", "fleet", "plain"] * (rounds // 2)):
        home = shutil.copytree(folder / "tuned", folder / f"cost{number}")
        seconds[way].append(finish(home, kernels, cluster if way == "fleet" else None))
        print(f"{way}: {len(stored(home))} pairs in {seconds[way][-1]:.1f} s", flush=True)
    del os.environ["POCL_KERNEL_CACHE"]
    print(f"The fleet takes {sum(seconds['fleet']) / sum(seconds['plain']):.3f} times as long.")


def kills(folder: Path, cluster: Cluster, kernels: int = 30) -> None:
    """The workers all see this machine's one CPU, so one has it and the others stand by."""
    plain, home = (shutil.copytree(folder / "tuned", folder / name) for name in ("plain", "kills"))
    finish(plain, kernels, None)
    expected = sorted(row[:3] for row in stored(plain))
    for _ in range(3):
        cluster.add_worker()
    with collecting(home, kernels, cluster):
        wait_for(lambda: len(stored(home)) >= len(expected) // 5)
        worker_at_work(cluster).kill()
        wait_for(lambda: len(stored(home)) >= 3 * len(expected) // 5)
    before = stored(home)
    finish(home, kernels, cluster)
    after = stored(home)
    print(f"A worker was killed, and then the client at {len(before)} pairs. A new client ended with {len(after)}.")
    print("The same pairs as a plain collect, each once:", sorted(row[:3] for row in after) == expected)
    print("Those from before are unchanged:", after[: len(before)] == before)


def main(*parts: str) -> None:
    with TemporaryDirectory() as name:
        finish(Path(name, "tuned"), 0, None)
        for part in parts or ("cost", "kills"):
            with TemporaryDirectory() as own, ExitStack() as stack:
                {"cost": cost, "kills": kills}[part](Path(name), Cluster(Path(own), stack))


if __name__ == "__main__":
    parser = script_parser(__doc__)
    parser.add_argument("parts", nargs="*")
    options = parser.parse_args()
    main(*options.parts)
