"""Both passes of the AMD instruction scheduler against exhaustive search, on seeded random regions of machine IR.

python -m benchmarks.tools.amd_scheduler_optimality [REGIONS]

The exhaustive search tries every order of the dependence graph, and works out length and live registers from their
definitions. Each order that a pass returns also goes through the independent check.
"""

from collections import Counter

from benchmarks import script_parser
from tests.tools.amd_scheduler.exhaustive import compare


def main(count: int) -> None:
    seen = sum(map(compare, range(count)), Counter())
    print("No difference.", *(f"{name.replace('_', ' ')}: {number:,}" for name, number in seen.items()), sep="\n")


if __name__ == "__main__":
    parser = script_parser(__doc__)
    parser.add_argument("regions", type=int, nargs="?", default=5000)
    options = parser.parse_args()
    main(options.regions)
