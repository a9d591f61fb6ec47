"""Options of `export`, `import` and `table`."""

from pathlib import Path

from aristotle.app.cli.options.shared import LATEST_PLATFORM, AddCommand, add_force, add_platform


def add_commands(command: AddCommand) -> None:
    export = command("export", "exchanging", "Write a platform to one file")
    export.add_argument(
        "file", type=Path, metavar="FILE", help="such as mine.aristotle; a name that ends in .csv gets the pairs as CSV"
    )
    add_platform(export, LATEST_PLATFORM)
    export.add_argument("--note", default="", metavar="TEXT", help="who measured it and how, kept with its origin")
    add_force(export)
    importing = command("import", "exchanging", "Merge an export or a CSV file of pairs, and retrain")
    importing.add_argument("file", type=Path, metavar="FILE")
    table = command("table", "listing", "Class the catalogue's MAPs as gain, loss, similar or varied")
    add_platform(table, "the counts for every platform")
