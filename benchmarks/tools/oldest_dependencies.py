"""Installs the oldest release of each dependency that `pyproject.toml` allows, then runs commands and tests on them.

python -m benchmarks.tools.oldest_dependencies [--folder FOLDER] [PYTEST_ARGUMENT ...]

It needs a package index and an OpenCL device on the CPU. Run it with the oldest Python that is supported, since old
releases have no wheels for new ones. The `cuda` extra is left out, as it needs a GPU. Indirect dependencies come in
their newest releases, as they do for users.
"""

import os
import shlex
import shutil
import subprocess
import sys
import tomllib
import venv
from pathlib import Path
from tempfile import TemporaryDirectory

from packaging.requirements import Requirement

from benchmarks import script_parser
from tests import ROOT

EXTRAS = ("fleet", "plot", "power")
TEST_TOOLS = ("hypothesis", "jsonschema", "pytest")
GEMV = shlex.quote(str(ROOT / "kernels/applications/gemv.cl"))
# Each with a part of what it must print.
COMMANDS = {
    f"predict {GEMV} --arg rows=65536 --arg cols=1024": "gain",
    "predict MAP-205 MAP-302": "measured",
    f"lint {GEMV} --select LM101": "LM101",
    f"rewrite {GEMV} --arg rows=65536 --arg cols=1024": "barrier(",
    f"verify {GEMV} --arg rows=512 --arg cols=256 --device cpu --stage A": "same",
    "occupancy --arch sm_90 --registers 64 --group 256 --plot occupancy.png": "50",
}
# Between them these use every dependency.
TESTS = (
    "tests/app/cli/test_commands.py::test_the_readme_shows_the_real_output",
    "tests/app/cli/test_linting.py",
    "tests/tools/exchange/test_sheets.py::test_our_pairs_and_samples_come_back_exactly",
    "tests/device/fleet/test_cluster.py::test_like_devices_share_a_platform_and_another_is_collected_beside_it",
    "tests/app/lsp/test_server.py::test_a_quick_fix_gives_the_text_that_rewrite_does",
    "tests/costmodel/model/test_model.py::test_exported_trees_predict_what_scikit_learn_does",
    "tests/costmodel/model/test_model.py::test_a_saved_model_forecasts_the_same",
    "tests/frontend/project",
    "tests/app/server/test_routes.py",
    "tests/app/server/test_service.py::test_it_listens_on_loopback_and_keeps_its_port_to_itself",
    "tests/app/server/test_service.py::test_bodies_are_limited_however_they_come",
    "tests/test_outputs.py",
    "tests/test_children.py",
)
IMPORT_ALL = """
import importlib, pkgutil, aristotle, pynvml
for module in pkgutil.walk_packages(aristotle.__path__, "aristotle."):
    importlib.import_module(module.name)
print("imported")
"""


def oldest(requirement: str) -> str:
    """`numpy>=2.0` becomes `numpy==2.0`, so a bound must name a release."""
    parsed = Requirement(requirement)
    (bound,) = (part.version for part in parsed.specifier if part.operator == ">=")
    return f"{parsed.name}=={bound}"


def install(folder: Path) -> Path:
    """Returns the environment's Python."""
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    project = declared["project"]
    extras = [requirement for extra in EXTRAS for requirement in project["optional-dependencies"][extra]]
    pins = list(map(oldest, [*declared["build-system"]["requires"], *project["dependencies"], *extras]))
    print("Installing", *pins, flush=True)
    venv.create(folder / "venv", with_pip=True)
    python = folder / "venv" / ("Scripts" if os.name == "nt" else "bin") / "python"
    pip = [python, "-m", "pip", "install", "--quiet", "--no-compile"]
    subprocess.run([*pip, "--only-binary=:all:", *pins, *TEST_TOOLS], check=True)
    # From a copy, as setuptools builds in place.
    source = folder / "source"
    shutil.rmtree(source, ignore_errors=True)
    shutil.copytree(
        ROOT, source, ignore=shutil.ignore_patterns(".git", ".venv", ".*_cache", "build", "*.egg-info", "__pycache__")
    )
    subprocess.run([*pip, "--no-deps", "--no-build-isolation", "--force-reinstall", source], check=True)
    # So that the tests import the installed package.
    shutil.rmtree(source / "aristotle")
    subprocess.run([python, "-m", "pip", "check"], check=True)
    return python


def passes(name: str, command: list[str | Path], expected: str, folder: Path) -> bool:
    environment = os.environ | {"ARISTOTLE_HOME": str(folder / "home")}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, encoding="utf-8")
    has_passed = done.returncode == 0 and expected in done.stdout and "Warning" not in done.stderr
    print("ok    " if has_passed else "FAILED", name, flush=True)
    if not has_passed:
        print(done.stdout, done.stderr, sep="\n")
    return has_passed


def main() -> int:
    parser = script_parser(__doc__)
    parser.add_argument("--folder", type=Path, help="keep the environment here, for the next run")
    options, pytest_arguments = parser.parse_known_args()
    with TemporaryDirectory() as scratch:
        folder = (options.folder or Path(scratch)).absolute()
        python = install(folder)
        results = [passes("import of every module", [python, "-c", IMPORT_ALL], "imported", folder)]
        for line, expected in COMMANDS.items():
            results.append(passes(line, [python, "-m", "aristotle", *shlex.split(line)], expected, folder))
        # Old releases use what their own newer dependencies deprecate, which Python hides from users.
        hidden = ("-W", "ignore::DeprecationWarning", "-W", "ignore::PendingDeprecationWarning")
        tests = subprocess.run(
            [python, "-m", "pytest", "-q", *hidden, *(pytest_arguments or TESTS)], cwd=folder / "source"
        )
    return int(not all(results) or tests.returncode != 0)


if __name__ == "__main__":
    sys.exit(main())
