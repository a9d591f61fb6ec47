"""Every figure of the probes that needs a GPU, in one unattended run. Each part goes on if another fails.

python -m benchmarks.tools.probe_gpu OUT

OUT/gpu and OUT/cpu are data folders, for `python -m aristotle.tools.ship probes`.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

from aristotle.device.probing.session import platforms_in
from benchmarks import script_parser


def part(title: str, arguments: list[str], home: Path, log: Path, seconds: int) -> None:
    print(f"== {title}", flush=True)
    # The compilers' caches are off or empty, as at a user's first run.
    with log.open("w") as file, TemporaryDirectory() as cache:
        settings = {"CUDA_CACHE_DISABLE": "1", "POCL_CACHE_DIR": cache, "ARISTOTLE_HOME": str(home)}
        environment, start = {**os.environ, **settings}, monotonic()
        try:
            status = subprocess.run([sys.executable, *arguments], env=environment, stdout=file, timeout=seconds)
            end = f"status {status.returncode}"
        except subprocess.TimeoutExpired:
            end = "stopped"
    with log.open("a") as file:
        print(f"{title}: {end} after {monotonic() - start:.1f} s", file=file)
    print(log.read_text(), flush=True)


def main() -> None:
    parser = script_parser(__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--cpu", action="store_true", help="probe this machine's CPU too")
    parser.add_argument("--no-cub", action="store_true")
    options = parser.parse_args()
    out, probe = options.out.absolute(), ["-m", "aristotle", "probe", "--timeout", "60", "--device"]
    out.mkdir(parents=True, exist_ok=True)
    part("the GPU's probes", [*probe, "gpu"], out / "gpu", out / "gpu.txt", 200)
    if not options.no_cub:
        database = out / "gpu" / "measurements.sqlite"
        platforms = [f"--platform={name}" for name in platforms_in(database)] if database.exists() else []
        arguments = ["-m", "benchmarks.peers.cub", str(out), *platforms]
        part("against CUB", arguments, out / "gpu", out / "against_cub.txt", 200)
    if options.cpu:
        part("the CPU's probes", [*probe, "cpu"], out / "cpu", out / "cpu.txt", 240)


if __name__ == "__main__":
    main()
