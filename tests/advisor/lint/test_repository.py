import json
import os
import re
from urllib.parse import unquote

import pytest

DIVERGENT = "kernel void k() { if (get_local_id(0) < 4) barrier(CLK_LOCAL_MEM_FENCE); }\n"


@pytest.fixture
def paths(run, write, tmp_path, monkeypatch):
    """The paths of the hints, on which SARIF and the annotations must agree."""
    for name in ("repo/.git/HEAD", "repo/module/.git", "tree/.git", "repo/build/empty"):
        write(name)
    for folder in ("repo/src", "repo/module/src", "tree/src", "plain/src"):
        write(f"{folder}/k.cl", DIVERGENT)
    os.symlink("repo", "link")
    monkeypatch.delenv("GITHUB_WORKSPACE", raising=False)

    def linted(folder, *arguments):
        monkeypatch.chdir(tmp_path / folder)
        (log,) = json.loads(run("lint", "--select=LM301", "--format=sarif", *arguments)[1])["runs"]
        places = [result["locations"][0]["physicalLocation"]["artifactLocation"] for result in log["results"]]
        for place in places:
            base = log["originalUriBaseIds"][place["uriBaseId"]]["uri"] if "uriBaseId" in place else ""
            assert os.path.isfile(unquote(base + place["uri"]).removeprefix("file://"))
        annotated = re.findall("file=(.*?),", run("lint", "--select=LM301", "--format=github", *arguments)[1])
        assert annotated == [unquote(place["uri"]).removeprefix("file://") for place in places]
        return annotated

    return linted


@pytest.mark.parametrize(
    ("folder", "argument", "expected"),
    [
        ("repo", "src", "src/k.cl"),
        ("repo/src", "k.cl", "src/k.cl"),
        ("repo/build", "../src", "src/k.cl"),
        ("repo", "module", "module/src/k.cl"),
        ("repo/module/src", ".", "src/k.cl"),
        ("tree/src", ".", "src/k.cl"),
        (".", "repo/src", "src/k.cl"),
        ("tree", "../repo/src", "src/k.cl"),
        ("repo/src", "../../link/src/k.cl", "src/k.cl"),
        ("plain/src", ".", "k.cl"),
    ],
)
def test_paths_start_at_the_root(paths, folder, argument, expected):
    assert paths(folder, argument) == [expected]


def test_files_outside_are_absolute(paths, tmp_path):
    outside = [str(tmp_path / folder / "src/k.cl") for folder in ("plain", "tree")]
    assert paths("repo/src", "../../tree", "../../plain", ".") == [*outside, "src/k.cl"]


@pytest.mark.parametrize(
    ("workspace", "folder", "expected"),
    [("repo", "repo/module/src", "module/src/k.cl"), (".", "repo/src", "src/k.cl"), ("plain", "plain/src", "src/k.cl")],
    ids=["step in a submodule", "checkout into a folder", "checkout without git"],
)
def test_in_a_workflow(paths, tmp_path, monkeypatch, workspace, folder, expected):
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path / workspace))
    assert paths(folder, ".") == [expected]
