"""What the shipped databases hold.

python -m benchmarks.accuracy.shipped_data
"""

from collections import Counter

from aristotle.costmodel.model.scores import verdict
from aristotle.ir.catalogue import CATALOGUE
from aristotle.ir.description import read_description
from aristotle.ir.identity import family
from aristotle.store import reading
from aristotle.store.connection import connect
from aristotle.store.places import PlatformFiles, shipped_places
from aristotle.store.records import MAIN_RUN
from benchmarks import script_parser

# A kernel counts as inside the catalogue if all its arrays have a catalogue MAP's structure, at any radius or type.
CATALOGUED = {shape for number in CATALOGUE for shape in family(read_description({"maps": [number]}).kernel).split()}


def report(place: PlatformFiles) -> None:
    name = place.platform.name
    with connect(place.database) as connection:
        pairs = [pair for pair in reading.pairs(connection, place.id, place.platform.recipe) if pair.run == MAIN_RUN]
        totals = reading.totals(connection, place.id)
    kernels = {key: reading.stored_kernel(text) for key, text in {pair.key: pair.description for pair in pairs}.items()}
    families = {key: family(kernel) for key, kernel in kernels.items()}
    counts: Counter[str] = Counter()
    for pair in pairs:
        counts["outside the catalogue"] += not CATALOGUED.issuperset(families[pair.key].split())
        counts["reading several arrays"] += len({a.array for a in kernels[pair.key].accesses if a.mode == "read"}) > 1
        counts[verdict(pair.speedup)] += 1
    shares = ", ".join(f"{count / len(pairs):.0%} {what}" for what, count in counts.items())
    print(f"{name}: {len(pairs):,} pairs, {len(set(families.values()))} families, {totals.failures} failures; {shares}")


if __name__ == "__main__":
    script_parser(__doc__).parse_args()
    for shipped in shipped_places():
        report(shipped)
