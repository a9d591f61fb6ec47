"""Whether `collect` measures the same through CUDA as it did through OpenCL for a shipped platform.

ARISTOTLE_HOME=FOLDER aristotle collect --device cuda:0 --quick
python -m benchmarks.accuracy.both_apis FOLDER [--platform h100]

The pairs that both hold, with the same kernel and plan, are compared. So are the device's rates.
"""

from pathlib import Path

import numpy as np

from aristotle.advisor.prediction.choosing import choose_platform
from aristotle.store.connection import connect
from aristotle.store.reading import MeasuredPair, pairs, stored_platforms
from aristotle.store.records import MAIN_RUN
from aristotle.transform.plan.recipe import Recipe
from benchmarks import script_parser

_SHORT_US = 20


def main_pairs(database: Path, platform: int, recipe: Recipe) -> dict[tuple, MeasuredPair]:
    with connect(database) as connection:
        return {(each.key, each.plan): each for each in pairs(connection, platform, recipe) if each.run == MAIN_RUN}


def main(options) -> None:
    shipped, database = choose_platform(options.platform)[0].place, options.folder / "measurements.sqlite"
    with connect(database) as connection:
        (own,), _ = stored_platforms(connection)
    for name, first, second in zip(own.rates._fields, shipped.platform.rates, own.rates, strict=True):
        print(f"{name:24} OpenCL {first:12.5g}  CUDA {second:12.5g}")
    recipe = shipped.platform.recipe
    opencl, cuda = main_pairs(shipped.database, shipped.id, recipe), main_pairs(database, own.id, recipe)
    both = [(opencl[key], cuda[key]) for key in opencl.keys() & cuda.keys()]
    median, high = np.percentile([abs(second.speedup / first.speedup - 1) for first, second in both], [50, 90])
    print(f"{len(both)} speed-ups differ by {median:.1%} at the median, and by {high:.1%} at the 90th percentile.")
    gaps = [first.naive_us - second.naive_us for first, second in both if first.naive_us < _SHORT_US]
    print(f"{len(gaps)} kernels under {_SHORT_US} us take {np.median(gaps):.2f} us less through CUDA, at the median.")


if __name__ == "__main__":
    parser = script_parser(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--platform", default="h100")
    main(parser.parse_args())
