"""`train` and `predict` with ten times a shipped platform's pairs, in CPU seconds of the command and its workers.

python -m benchmarks.speed.large_database [--train xeon-pocl] [--predict h100]

For training, the added pairs are the real ones on kernels with a few more operations. So each kernel is distinct,
and is planned, counted and fitted anew, while its times stay plausible. They exist only in a temporary folder.
"""

import json
import os
import resource
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from random import Random
from sqlite3 import Connection
from statistics import median
from tempfile import TemporaryDirectory
from time import monotonic

from aristotle.advisor.prediction.choosing import choose_platform
from aristotle.costmodel.model.features import staging_inputs
from aristotle.costmodel.model.storage import Provenance, load_model, save_model
from aristotle.ir.description import read_description
from aristotle.store import reading
from aristotle.store.checksums import seal_all
from aristotle.store.connection import connect
from aristotle.store.packing import packed, unpacked
from aristotle.store.writing import keyed_description
from benchmarks import script_parser

TIMES = 10
_PREDICTIONS = 7


def other_kernels(connection: Connection, text: bytes) -> Iterator[int]:
    description = json.loads(unpacked(text, "descriptions"))
    while True:
        description["ops"]["plain"] += 1
        key, changed = keyed_description(read_description(description).kernel)
        added = connection.execute(
            "INSERT OR IGNORE INTO kernels VALUES (NULL, ?, ?)", (key, packed(changed, "descriptions"))
        )
        if added.rowcount:
            yield added.lastrowid


def other_keys(connection: Connection, text: bytes) -> Iterator[int]:
    """Far quicker to make, and all the same to a look-up."""
    while True:
        yield connection.execute("INSERT INTO kernels VALUES (NULL, lower(hex(randomblob(10))), ?)", (text,)).lastrowid


def enlarged(platform: str, home: Path, times: int, others: Callable[[Connection, bytes], Iterator[int]]) -> int:
    """Makes a data folder whose default platform is `mine`, and returns its pairs."""
    place, random = choose_platform(platform)[0].place, Random(0)
    (home / "models").mkdir(parents=True)
    with connect(shutil.copy(place.database, home / "measurements.sqlite")) as connection, connection:
        connection.execute("UPDATE platforms SET name = 'mine'")
        connection.create_function("noise", 0, lambda: random.lognormvariate(0, 0.01))
        for original, text in connection.execute("SELECT id, description FROM kernels").fetchall():
            connection.executemany(
                "INSERT INTO times SELECT platform, ?, generator, run, step_list, launch, plan, cache_policy,"
                " baseline_us * noise(), time_us * noise(), uncertainty, samples_us FROM times"
                " WHERE platform = (SELECT id FROM platforms) AND kernel = ?",
                [(kernel, original) for kernel in islice(others(connection, text), times - 1)],
            )
        seal_all(connection)
        data = reading.fingerprint(connection, place.id, place.platform)
        model = load_model(staging_inputs(place.platform), place.model)._replace(provenance=Provenance(data, True))
        save_model(model, staging_inputs(place.platform), home / "models" / "mine.npz")
        return reading.totals(connection, place.id).pairs


def timed(home: Path, *arguments: str) -> tuple[float, float, dict]:
    """CPU seconds, wall seconds and the result. On one thread, since threads that spin would count as work."""
    single = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "LOKY_MAX_CPU_COUNT"), "1")
    before, started = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), monotonic()
    out = subprocess.run(
        [sys.executable, "-m", "aristotle", *arguments, "--format", "json"],
        env=os.environ | single | {"ARISTOTLE_HOME": str(home)},
        capture_output=True,
        check=True,
    ).stdout
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, monotonic() - started, json.loads(out)


def report(what: str, pairs: list[int], runs: list[tuple], most: float) -> None:
    (cpu, wall, *_), (large_cpu, large_wall, *_) = runs
    print(
        f"{what}: {pairs[0]:,} -> {pairs[1]:,} pairs; CPU {cpu:.2f} -> {large_cpu:.2f} s, {large_cpu / cpu:.2f} times"
        f" (at most {most}); wall {wall:.2f} -> {large_wall:.2f} s",
        flush=True,
    )


def main(folder: Path) -> None:
    parser = script_parser(__doc__)
    parser.add_argument("--train", default="xeon-pocl", metavar="PLATFORM", help="empty to skip")
    parser.add_argument("--predict", default="h100", metavar="PLATFORM", help="empty to skip")
    options = parser.parse_args()
    if options.train:
        homes = [folder / f"train-{times}" for times in (1, TIMES)]
        for home, times in zip(homes, (1, TIMES), strict=True):
            enlarged(options.train, home, times, other_kernels)
        runs = [timed(home, "train") for home in homes]
        report(f"train {options.train}", [result[0]["pairs"] for *_, result in runs], runs, 15)
    if options.predict:
        homes = [folder / f"predict-{times}" for times in (1, TIMES)]
        pairs = [enlarged(options.predict, *each, other_keys) for each in zip(homes, (1, TIMES), strict=True)]
        for target in (["408"], ["408", "--grid", "1000,1000"]):
            rounds = [[timed(home, "predict", *target) for home in homes] for _ in range(_PREDICTIONS)]
            runs = [[median(run[figure] for run in own) for figure in (0, 1)] for own in zip(*rounds, strict=True)]
            answer = rounds[0][1][2]
            assert answer["platform"] == "mine"
            report(f"predict {options.predict}, {answer['basis']}", pairs, runs, 1.5)


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(temporary))
