import json
import os
import subprocess
import sys

import pytest

import aristotle
from tests import ROOT

WINDOW = {"maps": [{"emap": 8, "imap": "block", "radius": 2}], "grid": [1024, 1024]}


def test_the_readme_shows_the_real_kernel():
    kernel, readme = ROOT / "kernels/applications/box_blur.cu", ROOT / "README.md"
    assert kernel.read_text(encoding="utf-8") in readme.read_text(encoding="utf-8")


def test_json_is_the_python_answer(run):
    output = run("predict", "205", "--grid", "512,512", "--group", "32x8", "--arg", "n=300", "--format", "json")[1]
    assert json.loads(output) == aristotle.predict([205], grid=(512, 512), group=(32, 8), args={"n": 300}).to_dict()


def test_a_description_can_be_passed_back(run, tmp_path):
    path = tmp_path / "my kernel.JSON"
    path.write_text(run("describe", "205", "302")[1])
    answers = [json.loads(run("predict", *target, "--format", "json")[1]) for target in ([path], ["205", "302"])]
    assert answers[0]["speedup"] == answers[1]["speedup"] and answers[0]["basis"] == "measured"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(run, tmp_path, encoding):
    path = tmp_path / "kernel.json"
    path.write_text(json.dumps(WINDOW, indent="\t"), encoding=encoding, newline="\r\n")
    assert json.loads(run("predict", path, "--format", "json")[1]) == aristotle.predict(**WINDOW).to_dict()


def test_compare_answers_for_every_platform_even_one_that_cannot_launch(run):
    names = [platform["name"] for platform in json.loads(run("platforms", "--format", "json")[1])]
    answers = json.loads(run("compare", "408", "--group", "64,32", "--format", "json")[1])
    assert [answer["platform"] for answer in answers] == names
    assert "1024" in answers[names.index("h100")]["reason"]
    assert all(name in run("compare", "408")[1] for name in names)


def test_generated_source_builds(run, bench):
    assert set(bench.build(run("generate", "205", "302", "--stage", "b")[1])) == {"naive", "staged"}
    assert json.loads(run("generate", "408", "--format", "json")[1])["stage"] == ["a"]


def test_listings(run, cpu):
    assert len(json.loads(run("maps", "--format", "json")[1])) == run("maps")[1].count("MAP-") == 33
    assert "h100 (default)" in run("platforms")[1]
    assert cpu.device.name in [d["name"] for d in json.loads(run("devices", "--format", "json")[1]) if d["can_build"]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("predict MAP-999", "did you mean MAP-516"),
        ("predict 408 --platform h300", "did you mean"),
        ("predict 408 --group 64,64", "groups of 4096 work-items are too large"),
        ("predict 408 --grid big", "grid:"),
        ("predict 408 --arg n", "--arg:"),
        ("predict missing.json", "missing.json"),
        ("predict kernel.txt", ".json"),
        ("predict 408 more.json", "one .json"),
        ("generate 408 --stage q", "--stage:"),
        ("collect --device abacus", "device:"),
        ("collect --budget nan", "--budget"),
        ("serve --port 99999", "--port"),
    ],
)
def test_bad_input_exits_2_with_the_mend(run, arguments, message):
    status, output, errors = run(*arguments.split())
    assert (status, output) == (2, "")
    assert message in errors


def test_with_no_opencl_driver(tmp_path):
    def call(*arguments):
        environment = {**os.environ, "OCL_ICD_VENDORS": str(tmp_path)}
        return subprocess.run(
            [sys.executable, "-m", "aristotle", *arguments], env=environment, capture_output=True, text=True
        )

    collect = call("collect")
    assert collect.returncode == 2 and "pocl-opencl-icd" in collect.stderr
    assert json.loads(call("devices", "--format", "json").stdout) == []
    assert call("predict", "408").returncode == 0


@pytest.mark.parametrize(
    ("target", "unused"), [("MAP-408", "aristotle.frontend.source"), (ROOT / "kernels/applications/gemv.cl", "z3")]
)
def test_predicting_loads_only_what_it_needs(target, unused):
    command = [sys.executable, "-X", "importtime", "-m", "aristotle", "predict", target]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "aristotle.advisor" in imported and f" {unused}" not in imported
