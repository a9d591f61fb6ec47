"""The launches to check, measure or score: the suite's, and PolyBench-ACC's if its folder is given."""

import tomllib
from collections.abc import Collection
from pathlib import Path

from tests.applications.suite import Case, launches, suite_cases

SETS = ("development", "test", "polybench")
SCALES = ("gpu", "cpu", "tiny")


def polybench_cases(scale: str, folder: Path) -> list[Case]:
    """`folder` is a checkout of PolyBench-ACC, or any folder with its .cl files somewhere below."""
    table = tomllib.loads(Path(__file__).with_name("polybench.toml").read_text(encoding="utf-8"))
    paths = {path.name: path for path in folder.rglob("*.cl")}
    if missing := {entry["file"] for entry in table.values()} - paths.keys():
        raise SystemExit(f"{folder} lacks {', '.join(sorted(missing))}")
    return [
        Case(name, entry["family"], "polybench", paths[entry["file"]], entry["kernel"], label, launch)
        for name, entry in table.items()
        for label, launch in launches(entry, scale)
    ]


def all_cases(scale: str, polybench: Path | None, only: Collection[str] = ()) -> list[Case]:
    """`only` holds names of kernels, of families or of sets."""
    cases = suite_cases(scale) + (polybench_cases(scale, polybench) if polybench else [])
    if strange := set(only) - {name for case in cases for name in (case.name, case.family, case.set)}:
        raise SystemExit(f"there is no kernel, family or set named {', '.join(sorted(strange))}")
    return [case for case in cases if not only or {case.name, case.family, case.set} & set(only)]
