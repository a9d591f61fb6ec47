import json
import re
from pathlib import Path

import pytest

from aristotle.errors import InputError
from aristotle.frontend.project.settings import Launch, Settings
from aristotle.frontend.project.sources import read_source
from tests import ROOT

NONE = Settings()


def settings_of(name, options=NONE):
    return read_source(Path(name), options, "").settings


def test_each_layer_beats_the_weaker_ones(write, tmp_path):
    command = {"directory": str(tmp_path), "file": "src/a.cu", "command": "cc -DA=4 -DB=4 -DC=4 -DD=4 -Ibuilt"}
    write("build/compile_commands.json", json.dumps([command]))
    write(
        "aristotle.toml",
        """
        defines = { A = 3, B = 3, C = 3 }
        include_folders = ["general"]
        args = { a = 5, b = 5, c = 5, d = 5, e = 5 }
        kernels."k<16>" = { args = { a = 3, b = 3, c = 3 } }
        [paths."src/*.cu"]
        defines = ["A=2", "B=2"]
        args = { a = 4, b = 4, c = 4, d = 4 }
        [paths."other"]
        defines = ["E"]
        """,
    )
    path = write("src/a.cu", "// aristotle: a=2 b=2\n__global__ void k() {}")
    source = read_source(path, Settings(Launch(args={"a": 1}), defines=("A=1",)))
    assert source.input.defines == ("A=1", "B=2", "C=3", "D=4")
    assert source.input.include_folders == (str(tmp_path / "general"), str(tmp_path / "built"))
    assert source.input.instances == ("k<16>",)
    assert source.launch_for("tile::k<16>", 2, 0, 2).args == {"a": 1, "b": 2, "c": 3, "d": 4, "e": 5}
    assert source.launch_for("k<32>", 2, 0, 2).args["c"] == 4


def test_the_nearest_file_that_speaks_is_used_and_changes_are_seen(write):
    write("aristotle.toml", 'platforms = ["h100"]')
    write("a/pyproject.toml", "[tool.ruff")
    assert settings_of("a/b/k.cl").platforms == ("h100",)
    write("a/pyproject.toml", '\ufeff[tool.aristotle]\r\nplatforms = "h200, pocl"\r\n')
    assert settings_of("a/b/k.cl").platforms == ("h200", "pocl")


def test_selecting_overrules_a_weaker_ignore(write):
    write("aristotle.toml", 'ignore = ["lm2"]')
    assert settings_of("k.cl", Settings(ignore=("LM3",))).ignore == ("LM2", "LM3")
    assert settings_of("k.cl", Settings(select=("LM201",))).ignore == ()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('platform = ["h100"]', "did you mean platforms"),
        ('[paths."*.cl"]\ndefine = []', r'paths."\*.cl": .* did you mean defines'),
        ("[kernels.k]\ngroup = [0]", "kernels.k.group: must be a whole number"),
        ("defines = [1]", "defines: must be a list of strings"),
        ('defines = ["A B"]', "NAME=VALUE"),
        ('language = "cdua"', "did you mean cuda"),
        ("paths = 1", "paths: must be an object"),
        ("grid = \n", "not valid TOML.*line 1"),
    ],
)
def test_mistakes_are_named(write, text, message):
    write("aristotle.toml", text)
    with pytest.raises(InputError, match=f"aristotle.toml: .*{message}"):
        settings_of("k.cl")


def test_the_documented_example_works(write):
    page = (ROOT / "docs/reference/settings.md").read_text()
    write("aristotle.toml", re.findall(r"```toml\n(.*?)```", page, re.DOTALL)[0])
    source = read_source(Path("kernels/blas/gemm.cl"), NONE, "")
    assert source.input.defines == ("PRECISION=64", "USE_FMA")
    assert source.launch_for("gemm", 0, 0, 0) == Launch((4096, 4096), (32, 8), {"n": 4096})
