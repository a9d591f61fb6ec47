"""`maps`, `platforms` and `table`."""

import sys
from argparse import Namespace
from collections.abc import Iterable
from typing import Any

from aristotle.advisor.prediction.choosing import choose_platform
from aristotle.advisor.prediction.platforms import known_platforms, shipped_named
from aristotle.app.cli.output import print_json, print_paragraph, print_table
from aristotle.costmodel.current import before_training
from aristotle.costmodel.sheets.reading import counting_sheets, data_sheets
from aristotle.errors import AristotleError, InputError
from aristotle.ir.catalogue import CATALOGUE
from aristotle.tools.exchange.table import CLASSES, CatalogueRow, catalogue_table, class_counts


def run_maps(options: Namespace) -> None:
    maps = [entry.summary() for entry in CATALOGUE.values()]
    if options.format == "json":
        print_json(maps)
        return
    rows = [(m["id"], m["imap"], f"{m['row']}, {m['column']}", m["known_as"] or "") for m in maps]
    print_table([("id", "work-item (x, y) reads", "at row, column", "known as"), *rows])


def run_platforms(options: Namespace) -> None:
    platforms = [platform_model.summary() for platform_model in known_platforms()]
    if options.format == "json":
        print_json(platforms)
        return
    default = _default_name()
    rows = [
        (
            _marked([p["name"]], default),
            p["source"],
            f"{p['pairs']:,}" + (f" (+{p['outdated_pairs']:,} outdated)" if p["outdated_pairs"] else ""),
            p["device"] + _particulars(p),
        )
        for p in platforms
    ]
    print_table([("name", "source", "timed pairs", "device"), *rows])
    print()
    estimated = (sheet.name for sheet in data_sheets() if not shipped_named(sheet.name))
    print_paragraph(f"Estimated from their data sheets: {_marked(estimated, default)}.")
    print_paragraph(f"Counted, with no verdict: {_marked((sheet.name for sheet in counting_sheets()), default)}.")
    print("To add an NVIDIA GPU, put its data sheet in devices/ of your data folder.")


def _marked(names: Iterable[str], default: str | None) -> str:
    return ", ".join(name + " (default)" * (name == default) for name in names)


def _default_name() -> str | None:
    """The list must be quick, and is where to look when something is wrong, so it neither trains nor fails."""

    def refuse() -> None:
        raise AristotleError("a model must be trained first; run `aristotle train`")

    token = before_training.set(refuse)
    try:
        return choose_platform(None)[0].name
    except InputError:
        raise
    except AristotleError as error:
        print(f"No platform is marked as the default: {error}.", file=sys.stderr)
        return None
    finally:
        before_training.reset(token)


def _particulars(platform: dict[str, Any]) -> str:
    if platform["other_recipe"]:
        return ", measured by others with another recipe"
    return f", {platform['compute_units']} compute units, driver {platform['driver']}"


def run_table(options: Namespace) -> None:
    platforms = known_platforms() if options.platform is None else (choose_platform(options.platform)[0],)
    tables = {platform_model.name: catalogue_table(platform_model) for platform_model in platforms}
    if options.format == "json":
        print_json(
            [
                {"platform": name, "counts": class_counts(rows), "maps": [row.summary() for row in rows]}
                for name, rows in tables.items()
            ]
        )
        return
    if options.platform is not None:
        _print_speedups(tables[platforms[0].name])
    counts = [(name, *class_counts(rows).values(), sum(len(r.speedups) for r in rows)) for name, rows in tables.items()]
    print_table([("platform", *CLASSES, "pairs"), *counts])
    print()
    print_paragraph(
        "The counts are of memory access patterns (MAPs; see `aristotle maps`). Each was timed without and with staging"
        " (a pair), for n by n outputs in groups of 16x16. A MAP that gains over 5% at some size and loses at none is"
        " a gain, the reverse is a loss, one that does both is varied, and one that does neither is similar."
    )


def _print_speedups(rows: list[CatalogueRow]) -> None:
    sizes = sorted({n for row in rows for n in row.speedups})
    cells = [
        (row.map, *(f"{row.speedups[n]:.2f}x" if n in row.speedups else "" for n in sizes), row.kind) for row in rows
    ]
    print_table([("speed-up at n =", *sizes, "class"), *cells])
    print()
