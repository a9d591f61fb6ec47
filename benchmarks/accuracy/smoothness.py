"""How far an answer moves between near launches.

python -m benchmarks.accuracy.smoothness [--platform h100]

Each catalogue MAP is predicted for grids that grow by 32 work-items, about 1%. Every side is an odd multiple of 16, so
that no alignment changes.
"""

import numpy as np

import aristotle
from aristotle.ir.catalogue import CATALOGUE
from benchmarks import script_parser

_SIDES = range(2064, 3600, 32)


def main(platform: str) -> None:
    steps = []
    for entry in CATALOGUE.values():
        answers = (aristotle.predict([entry.id], grid=[side, side], platform=platform) for side in _SIDES)
        logs = np.log([answer.speedup or np.nan for answer in answers])
        steps.append(np.expm1(np.abs(np.diff(logs))))
    median, far, most = np.nanquantile(steps, [0.5, 0.99, 1])
    print(f"{np.size(steps):,} steps: median {median:.2%}, 99th percentile {far:.1%}, largest {most:.1%}")
    print(f"over 5%: {np.mean(np.array(steps) > 0.05):.1%}")


if __name__ == "__main__":
    parser = script_parser(__doc__)
    parser.add_argument("--platform", default="h100")
    main(parser.parse_args().platform)
