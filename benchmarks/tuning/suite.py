"""The kernels of `kernels/` as cases, and PolyBench-ACC's if its folder is given."""

import tomllib
from pathlib import Path

from aristotle.frontend.project.settings import Launch
from benchmarks.accuracy.applications.cases import polybench_cases
from tests.applications.suite import Case

FOLDER = Path(__file__).with_name("kernels")
MANIFEST = tomllib.loads((FOLDER / "manifest.toml").read_text(encoding="utf-8"))


def tuning_cases(polybench: Path | None = None) -> list[Case]:
    """A case of the suite is named after its file. PolyBench's have their standard launch."""
    cases = []
    for kernel, entry in MANIFEST["kernels"].items():
        family, launch = entry["family"], Launch(tuple(entry["grid"]), tuple(entry["group"]), entry["args"])
        set_ = "test" if family in MANIFEST["test"]["families"] else "development"
        paths = sorted(FOLDER.glob(f"{kernel}.*"))
        cases += (Case(path.name, family, set_, path, kernel, "gpu0", launch) for path in paths)
    return cases + [case for case in (polybench_cases("gpu", polybench) if polybench else ()) if case.label == "gpu0"]
