"""`maps` and `platforms`."""

from argparse import Namespace

from aristotle.cli.output import print_json, print_table
from aristotle.kernel.catalogue import CATALOGUE
from aristotle.prediction.platforms import choose_platform, known_platforms


def run_maps(options: Namespace) -> None:
    maps = [entry.summary() for entry in CATALOGUE.values()]
    if options.format == "json":
        print_json(maps)
        return
    rows = [(m["id"], m["imap"], f"{m['row']}, {m['column']}", m["known_as"] or "") for m in maps]
    print_table([("id", "reads", "at row, column", "known as"), *rows])


def run_platforms(options: Namespace) -> None:
    platforms = [known.summary() for known in known_platforms()]
    if options.format == "json":
        print_json(platforms)
        return
    default = choose_platform(None)[0].name
    rows = [
        (
            p["name"] + " (default)" * (p["name"] == default),
            "shipped" if p["shipped"] else "collected",
            f"{p['pairs']:,}" + f" (+{p['outdated_pairs']:,} outdated)" * bool(p["outdated_pairs"]),
            f"{p['device']}, {p['compute_units']} units, driver {p['driver']}",
        )
        for p in platforms
    ]
    print_table([("name", "source", "pairs", "device"), *rows])
