"""Puts the probe results of a data folder with one platform into a shipped database.

python -m aristotle.device.probing.ship FOLDER/measurements.sqlite mapdb/h100.sqlite

A database that does not exist yet is made, for a platform that is named after it and has only been probed.
"""

import sys
from itertools import groupby
from pathlib import Path

from aristotle.device.probing.session import platforms_in
from aristotle.errors import AristotleError
from aristotle.store.connection import connect
from aristotle.store.probes import read_probes, store_probe
from aristotle.store.ship import ship


def ship_probes(source: Path, target: Path) -> list[str]:
    """The probes that were stored."""
    platforms = platforms_in(source)
    if len(platforms) != 1:
        raise AristotleError(f"{source} must hold one platform; probe into a new $ARISTOTLE_HOME")
    ((name, device),) = platforms.items()
    if not target.exists():
        ship(source, target)
    ((shipped_name, shipped),) = platforms_in(target).items()
    for fact in ("name", "compute_units", "processor"):
        if getattr(device, fact) != getattr(shipped, fact):
            theirs, ours = getattr(shipped, fact), getattr(device, fact)
            raise AristotleError(f"{target} is of another device ({fact} {theirs}, not {ours}); give a new file's name")
    with connect(source) as connection:
        results = read_probes(connection, name)
    if device.driver != shipped.driver:
        for number, result in enumerate(results):
            results[number] = result._replace(note=f"{result.note}; driver {device.driver}".removeprefix("; "))
    with connect(target, create=True) as connection:
        runs = groupby(results, key=lambda result: result.probe)
        return [probe for probe, run in runs if store_probe(connection, shipped_name, list(run))]


if __name__ == "__main__":
    try:
        print("Stored:", ", ".join(ship_probes(*map(Path, sys.argv[1:3]))))
    except AristotleError as error:
        sys.exit(str(error))
