"""Options of `export`, `import` and `table`."""

from pathlib import Path

from aristotle.app.cli.options.shared import LATEST_PLATFORM, AddCommand, add_force, add_platform


def add_commands(command: AddCommand) -> None:
    export = command("export", "exchanging", "Write a platform's measurements to a file, to share them")
    export.add_argument("file", type=Path, metavar="FILE", help="such as mine.aristotle, or mine.csv for CSV")
    add_platform(export, LATEST_PLATFORM)
    export.add_argument(
        "--note", default="", metavar="TEXT", help="stored in the file, such as who measured it and how"
    )
    add_force(export)
    importing = command("import", "exchanging", "Add measurements from a file to your database, and retrain")
    importing.add_argument("file", type=Path, metavar="FILE", help="what `aristotle export` wrote, or CSV")
    table = command("table", "listing", "Show which memory access patterns were measured to gain from staging")
    add_platform(table, "a summary of all")
