"""A table is staged only when its length is given, and until then each surface says so apart from the advice."""

import json

import numpy as np
import pytest

import aristotle
from aristotle.advisor.lint.check import check
from aristotle.device.verify.preparing import make_job
from aristotle.errors import InputError
from aristotle.frontend.project.settings import Launch, Settings
from aristotle.frontend.project.sources import read_source, sent_source
from tests.advisor.rewriting.test_rewrite import analysis, kernel

TABLE = """// aristotle: n=1048576
__kernel void look_up(__global const uchar *from, __global const float *table, __global float *out, int n) {
    int x = get_global_id(0);
    float sum = 0;
    for (int k = 0; k < 64; k++) sum += table[from[k*n + x]];
    out[x] = sum;
}
"""
H100 = Settings(platforms=("h100",))
ROWS = "for (int j = 0; j < n; j++) s += a[AT(x, j)];"
AT = "#define AT(i, j) ((i)*n + max(j, 0))"


def hints(source):
    return {hint.code: hint for hint in check(source).hints if hint.code < "LM200"}


def test_predict_shows_the_refused_plan_apart(run, write):
    path = write("k.cl", TABLE)
    text = " ".join(run("predict", path, "--platform=h100")[1].split())
    apart = text.partition("Predicted to gain more, but Aristotle cannot write it: ")[2]
    assert not text.startswith("gain") and apart.startswith("table") and "--arg table=ELEMENTS" in apart
    answer = json.loads(run("predict", path, "--platform=h100", "--arg=table=256", "--format=json")[1])
    assert (answer["verdict"], answer["stage"], answer["refused"]) == ("gain", ["table"], [])


def test_a_length_can_come_from_a_comment_a_request_or_a_sweep(run, write):
    assert aristotle.predict(source=TABLE, platform="h100", args={"table": 256}).verdict == "gain"
    assert aristotle.predict(source=TABLE.replace("n=", "table=256 n="), platform="h100").verdict == "gain"
    swept = run("predict", write("k.cl", TABLE), "--platform=h100", "--sweep=table=100,256", "--format=json")[1]
    assert [answer["verdict"] for answer in json.loads(swept)] == ["gain", "gain"]


@pytest.mark.parametrize("command", ["predict", "rewrite", "verify", "profile", "occupancy"])
@pytest.mark.parametrize(
    ("size", "message"),
    [("table=0", "length must be 1 or more, not 0"), ("table=-4", "not -4"), ("tabel=9", "did you mean table?")],
)
def test_a_bad_length_is_refused(run, write, command, size, message):
    status, _, error = run(command, write("k.cl", TABLE), f"--arg={size}")
    assert status and message in error


def test_a_size_that_the_kernel_loads_is_no_length():
    text = kernel("for (int j = 0; j < *count; j++) s += a[j];").replace("int n)", "int n, __global const int *count)")
    loaded = analysis(text)
    assert not set(loaded.size_names) & set(loaded.array_names)


def test_verify_sizes_the_buffer_by_the_length():
    given = analysis(TABLE, Launch(args={"n": 512, "table": 100}))
    buffers = {buffer.name: buffer for buffer in make_job(given).buffers}
    assert (buffers["table"].bytes, buffers["from"].largest_index) == (400, 99)
    with pytest.raises(InputError, match="fewer than the 100 elements"):
        make_job(given, {"table": np.zeros(50, np.float32)})
    with pytest.raises(InputError, match="out is given 8 elements, and the kernel can reach 512"):
        make_job(given.at(Launch(args={"out": 8})))


def test_lint_informs_and_does_not_advise():
    checked = check(sent_source(TABLE, H100))
    found = hints(sent_source(TABLE, H100))
    assert found.keys() == {"LM105"} and found["LM105"].severity == "information"
    assert any("--arg table=ELEMENTS" in hover.markdown for hover in checked.hovers())
    assert "(line 7: " in hints(sent_source(f"\n\n{TABLE}", H100))["LM105"].message
    assert hints(sent_source(TABLE.replace("n=", "table=256 n="), H100)).keys() == {"LM101"}


def test_advice_is_not_remembered_once_a_macro_has_moved_to_a_header(write):
    write("at.h", f"{AT}\n")
    assert hints(read_source(write("k.cl", kernel(ROWS, AT)), H100)).keys() == {"LM101"}
    assert hints(read_source(write("k.cl", kernel(ROWS, '#include "at.h"')), H100)).keys() == {"LM105"}
