"""The application suite as a list of cases, and the rule that holds out a third of the families."""

import tomllib
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from aristotle.frontend.project.settings import Launch, Settings
from aristotle.frontend.project.sources import read_source
from aristotle.frontend.source.analysis import Analysis, chosen_kernels

FOLDER = Path(__file__).resolve().parents[2] / "kernels" / "applications"
MANIFEST = tomllib.loads((FOLDER / "manifest.toml").read_text(encoding="utf-8"))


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
        for label, launch in launches(entry, scale)
    ]


def _set_of(family: str) -> str:
    return "test" if family in MANIFEST["test"]["families"] else "development"


def launches(entry: dict[str, Any], scale: str) -> list[tuple[str, Launch]]:
    return [
        (f"{scale}{number}", Launch(tuple(launch["grid"]), tuple(launch["group"]), launch["args"]))
        for number, launch in enumerate(entry[scale])
    ]
