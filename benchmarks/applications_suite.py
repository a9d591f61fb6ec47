"""The application suite and PolyBench-ACC as lists of cases, and the rule that holds out a third of the families."""

import tomllib
from collections.abc import Collection, Iterable
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from aristotle.frontend.project.settings import Launch, Settings
from aristotle.frontend.project.sources import read_source
from aristotle.frontend.source.analysis import Analysis, chosen_kernels

FOLDER = Path(__file__).resolve().parents[1] / "kernels" / "applications"
MANIFEST = tomllib.loads((FOLDER / "manifest.toml").read_text(encoding="utf-8"))
SETS = ("development", "test", "polybench")
SCALES = ("gpu", "cpu", "tiny")


class Case(NamedTuple):
    """One kernel at one launch."""

    name: str
    family: str
    set: str
    path: Path
    kernel: str
    label: str  # such as gpu2: the list that the launch is from, and its place there
    launch: Launch

    def analysis(self) -> Analysis:
        (found,) = chosen_kernels(read_source(self.path, Settings(launch=self.launch, kernel=self.kernel)))
        return found


def held_out(families: Iterable[str], seed: str) -> list[str]:
    """The third of the families whose seeded hashes are lowest."""
    ranked = sorted(set(families), key=lambda family: sha256(f"{seed}:{family}".encode()).digest())
    return sorted(ranked[: round(len(ranked) / 3)])


def suite_cases(scale: str, suffix: str = ".cl") -> list[Case]:
    """`scale` is gpu, cpu or tiny. A CUDA or HIP version has the launches of the OpenCL kernel of its name."""
    return [
        Case(name, entry["family"], _set_of(entry["family"]), path, name, label, launch)
        for name, entry in MANIFEST["kernels"].items()
        if (path := FOLDER / f"{name}{suffix}").exists()
        for label, launch in _launches(entry, scale)
    ]


def polybench_cases(scale: str, folder: Path) -> list[Case]:
    """`folder` is a checkout of PolyBench-ACC, or any folder with its .cl files somewhere below."""
    table = tomllib.loads(Path(__file__).with_name("applications_polybench.toml").read_text(encoding="utf-8"))
    paths = {path.name: path for path in folder.rglob("*.cl")}
    if missing := {entry["file"] for entry in table.values()} - paths.keys():
        raise SystemExit(f"{folder} lacks {', '.join(sorted(missing))}")
    return [
        Case(name, entry["family"], "polybench", paths[entry["file"]], entry["kernel"], label, launch)
        for name, entry in table.items()
        for label, launch in _launches(entry, scale)
    ]


def all_cases(scale: str, polybench: Path | None, only: Collection[str] = ()) -> list[Case]:
    """`only` holds names of kernels, of families or of sets."""
    cases = suite_cases(scale) + (polybench_cases(scale, polybench) if polybench else [])
    if strange := set(only) - {name for case in cases for name in (case.name, case.family, case.set)}:
        raise SystemExit(f"there is no kernel, family or set named {', '.join(sorted(strange))}")
    return [case for case in cases if not only or {case.name, case.family, case.set} & set(only)]


def _set_of(family: str) -> str:
    return "test" if family in MANIFEST["test"]["families"] else "development"


def _launches(entry: dict[str, Any], scale: str) -> list[tuple[str, Launch]]:
    return [
        (f"{scale}{number}", Launch(tuple(launch["grid"]), tuple(launch["group"]), launch["args"]))
        for number, launch in enumerate(entry[scale])
    ]
