"""`repair`."""

from argparse import Namespace

from aristotle.app.cli.output import print_json, print_paragraph
from aristotle.store.places import user_database
from aristotle.store.repair import repair


def run_repair(options: Namespace) -> None:
    path = user_database()
    done = repair(path) if path.exists() else None
    if options.format == "json":
        facts = done._asdict() | {"damaged_copy": str(done.damaged_copy)} if done else {}
        print_json({"database": str(path), "was_damaged": bool(done), **facts})
    elif not done:
        print(f"{path} is not damaged." if path.exists() else f"There is no database at {path}.")
    else:
        print_paragraph(f"Rebuilt {path} with {done.kept_pairs:,} pairs. The damaged file is {done.damaged_copy}.")
        for record in done.lost:
            print(f"  Lost: {record}")
        print("`aristotle collect` or `probe` measures those again." if done.lost else "No measurement was lost.")
