"""The cost of a prediction against that of another installation of Aristotle, taking turns in one run.

python -m benchmarks.peers.release OTHER/.venv/bin/python [--rounds 15]

Times are CPU time, on one thread, for h100.
"""

import json
import os
import resource
import subprocess
import sys
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks import script_parser
from tests import ROOT

WARM = """
import json, time
from aristotle import predict
def each_ms(requests):
    start = time.process_time()
    bases = {predict(platform="h100", **request).basis for request in requests}
    return 1000 * (time.process_time() - start) / len(requests), bases
maps = [107, 108, 110, 205, 302, 407, 408, 410, 507, 508]
sized = lambda sides: [{"maps": [number], "grid": [side, side]} for number in maps for side in sides]
each_ms(sized([128, 96]))
(measured, basis), (modelled, _) = each_ms(sized([256, 512, 1024, 2048]) * 5), each_ms(sized(range(1008, 1648, 32)))
assert basis == {"measured"}
print(json.dumps({"warm, measured": measured, "warm, modelled": modelled}))
"""
SINGLE = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
GEMV = ROOT / "kernels" / "applications" / "gemv.cl"
COLD = {
    "cold, measured": ["408"],
    "cold, modelled": ["205", "302", "--grid", "1000,1000"],
    "cold, source": [str(GEMV), "--arg", "rows=65536", "--arg", "cols=1024"],
}


def one_round(python: str, folder: str) -> dict[str, float]:
    def run(*arguments: str) -> str:
        environment = os.environ | SINGLE | {"ARISTOTLE_HOME": folder}
        return subprocess.check_output([python, *arguments], cwd=folder, env=environment, text=True)

    times = json.loads(run("-c", WARM))
    for name, arguments in COLD.items():
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        run("-m", "aristotle", "predict", *arguments)
        times[name] = 1000 * (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    return times


def main() -> None:
    parser = script_parser(__doc__)
    parser.add_argument("python")
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        # The first round fills the caches of bytecode and files.
        rounds = [
            [one_round(own, folder) for own in (options.python, sys.executable)] for _ in range(options.rounds + 1)
        ]
    for name in rounds[0][0]:
        theirs, ours = ([own[side][name] for own in rounds[1:]] for side in (0, 1))
        ratio = median(new / old for old, new in zip(theirs, ours, strict=True))
        print(f"{name}: {median(theirs):.2f} -> {median(ours):.2f} ms, {ratio:.3f} times at the median of the rounds")


if __name__ == "__main__":
    main()
