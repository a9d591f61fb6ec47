"""The predicted time of kernels in everyday idioms against their measured time.

python -m benchmarks.accuracy.idioms run OUT.csv    # needs an NVIDIA GPU and the `cuda` extra
python -m benchmarks.accuracy.idioms score OUT.csv

Each kernel of kernels.cu runs at the launch in its comment, on random floats.
"""

import re
from argparse import Namespace
from pathlib import Path
from statistics import median

import numpy as np

from aristotle.advisor.prediction.choosing import choose_platform
from aristotle.advisor.prediction.kernel_answer import analyse
from aristotle.device.measure.choosing import device_at
from aristotle.device.measure.cuda_queue import CudaQueue
from aristotle.device.measure.timing import duration_ns
from aristotle.frontend.project.settings import Settings
from aristotle.frontend.project.sources import read_source
from aristotle.frontend.source.analysis import Analysis, chosen_kernels
from benchmarks import script_parser
from benchmarks.tuning.running import read_rows, row_writer

SOURCE = Path(__file__).with_name("kernels.cu")
_FLOATS = 2**27
_RUNS = 9


def _analyses() -> list[Analysis]:
    return list(chosen_kernels(read_source(SOURCE, Settings())))


def run(options: Namespace) -> None:
    queue, text = CudaQueue(device_at("cuda:0")), SOURCE.read_text(encoding="utf-8")
    cupy = queue.cupy
    module = cupy.RawModule(code=text.replace("__global__", 'extern "C" __global__'))
    arrays = [cupy.random.random(_FLOATS, dtype=np.float32) for _ in range(3)]
    with row_writer(options.out, ("kernel", "us")) as write:
        for analysis in _analyses():
            launch, kernel = analysis.launch, module.get_function(analysis.name)
            parameters = re.search(rf"void {analysis.name}\((.*?)\)", text)[1].split(", ")
            values = [
                arrays[number] if "*" in each else np.int32(launch.args[each.split()[-1]])
                for number, each in enumerate(parameters)
            ]
            blocks = tuple(items // side for items, side in zip(launch.grid, launch.group, strict=True))

            def start(kernel=kernel, shape=(blocks, tuple(launch.group), tuple(values))) -> None:
                kernel(*shape)

            ns = median(duration_ns(queue.timed(start, analysis.name)) for _ in range(_RUNS))
            write((analysis.name, round(ns / 1000, 2)))
            # Some kernels overwrite what a later one reads.
            arrays = [cupy.random.random(_FLOATS, dtype=np.float32) for _ in arrays]


def score(options: Namespace) -> None:
    platform_model = choose_platform(options.platform)[0]
    measured, ratios = {row["kernel"]: float(row["us"]) for row in read_rows(options.out)}, []
    for analysis in _analyses():
        us, predicted = measured[analysis.name], analyse(analysis, platform_model).prediction.naive_us
        ratios += [predicted / us] if predicted else []
        print(f"{analysis.name:18} {us:9.1f} us measured, " + (f"{ratios[-1]:.2f}x that" if predicted else "no time"))
    errors, factors = np.abs(np.array(ratios) - 1), np.exp(np.abs(np.log(ratios)))
    print(
        f"{len(ratios)} of {len(measured)} have a time: median error {np.median(errors):.1%},"
        f" {np.sum(factors > 2)} off by over 2x, the worst by {factors.max():.1f}x"
    )


if __name__ == "__main__":
    parser = script_parser(__doc__)
    commands = parser.add_subparsers(required=True)
    for step in (run, score):
        command = commands.add_parser(step.__name__)
        command.add_argument("out", type=Path, metavar="OUT.csv")
        command.set_defaults(run=step)
    command.add_argument("--platform", default="h100")
    given = parser.parse_args()
    given.run(given)
