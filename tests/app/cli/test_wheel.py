import json
import os
import shutil
import subprocess
import sys
from zipfile import ZipFile

from tests import ROOT


def test_the_wheel_is_small_and_answers_outside_the_checkout(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__"))
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", source], check=True, capture_output=True
    )
    (wheel,) = (source / "dist").glob("*.whl")
    assert wheel.stat().st_size < 15e6
    with ZipFile(wheel) as archive:
        archive.extractall(site)
    assert {path.name for path in site.iterdir() if path.suffix != ".dist-info"} == {"aristotle"}
    modules = [{path.relative_to(root) for path in root.glob("aristotle/**/*.py")} for root in (ROOT, site)]
    assert modules[0] <= modules[1]

    # Without `site`, the editable install cannot stand in for what the wheel lacks.
    paths = os.pathsep.join([str(site), *(path for path in sys.path if path.endswith("site-packages"))])
    command = [sys.executable, "-S", "-m", "aristotle", "predict", "205", "302", "--format", "json"]
    output = subprocess.check_output(command, cwd=tmp_path, env={**os.environ, "PYTHONPATH": paths})
    assert json.loads(output)["basis"] == "measured"
