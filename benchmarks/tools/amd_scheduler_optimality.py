"""Both passes of the scheduler against exhaustive search, on seeded random regions of machine IR.

python -m benchmarks.tools.amd_scheduler_optimality [REGIONS]

The exhaustive search tries every order of the dependence graph, and works out length and live registers from their
definitions. Each order that a pass returns also goes through the independent check.
"""

import sys
from collections import Counter

from tests.tools.amd_scheduler.exhaustive import compare


def main(count: str = "5000") -> None:
    seen = sum(map(compare, range(int(count))), Counter())
    print("No difference.", *(f"{name.replace('_', ' ')}: {number:,}" for name, number in seen.items()), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
