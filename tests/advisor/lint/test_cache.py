import pytest

from aristotle.advisor.lint import cache
from aristotle.advisor.lint.check import check
from aristotle.frontend.project.settings import Settings
from aristotle.frontend.project.sources import sent_source
from tests import ROOT

TEXT = (ROOT / "tests/advisor/lint/editor_kernels.cl").read_text()


def checked(text):
    return check(sent_source(text, Settings(platforms=("h100",))))


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("#define TILE", "int first(int a) { return a; }\n\n#define TILE", set()),
        ("b[AT(column, k, n)]", "b[AT(k, column, n)]", {"multiply"}),
        ("grid=8192 n=8192", "grid=4096 n=4096", {"matrix_vector"}),
        ("max(index, 0)", "max(index, 1)", {"blur_rows", "blur_columns", "bilateral", "heat_step"}),
        ("float4 velocity;", "float4 velocity, spin;", {"gravity"}),
    ],
)
def test_only_changed_kernels_are_read_again_and_the_hints_are_the_same(old, new, changed, monkeypatch):
    checked(TEXT)
    again = checked(TEXT.replace(old, new))
    assert {case.analysis.name for case in again.cases if "trace" in vars(case.analysis)} == changed
    monkeypatch.setattr(cache, "_kept", {})
    assert again.hints == checked(TEXT.replace(old, new)).hints
