"""What can be checked without installing. `benchmarks/tools/oldest_dependencies.py` runs the oldest releases."""

import ast
import sys
import tomllib

import pytest
from packaging.requirements import Requirement

from tests import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
EXTRAS = [line for name, lines in PROJECT["optional-dependencies"].items() if name != "dev" for line in lines]
DECLARED = {requirement.name: requirement for requirement in map(Requirement, PROJECT["dependencies"] + EXTRAS)}


@pytest.mark.parametrize(("name", "version"), [("pyopencl", "2024.2.6"), ("pandas", "2.2.1"), ("matplotlib", "3.8.3")])
def test_releases_built_for_numpy_1_are_excluded(name, version):
    assert version not in DECLARED[name].specifier


def test_every_dependency_has_a_lower_bound():
    assert [name for name, own in DECLARED.items() if ">=" not in {part.operator for part in own.specifier}] == []


def test_every_imported_package_is_declared():
    imported = set()
    for path in ROOT.glob("aristotle/**/*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module)
    packages = {name.partition(".")[0] for name in imported} - sys.stdlib_module_names - {"aristotle"}
    distributions = {"sklearn": "scikit-learn", "z3": "z3-solver"}
    assert {distributions.get(name, name) for name in packages} - set(DECLARED) == set()
