"""`predict`, `compare`, `describe` and `rewrite` on source files."""

import json
import os

import pytest

MULTIPLY = """// Größe: n × n
__kernel void multiply(__global const float *a, __global const float *b, __global float *c, int n)
{
\tint col = get_global_id(0), row = get_global_id(1);
\tfloat sum = 0;
\tfor (int k = 0; k < n; k++)
\t\tsum += a[row*n + k] * b[k*n + col];
\tc[row*n + col] = sum;
}
"""  # noqa: RUF001
ADD = "__kernel void add(__global float *a) { a[get_global_id(0)] += 1; }\n"


def answer(run, *arguments):
    status, out, err = run(*arguments, "--format", "json")
    assert status == 0, err
    return json.loads(out)


def test_a_described_file_predicts_as_the_file_does(run, write):
    direct = answer(run, "predict", write("my kernels/m.cl", MULTIPLY), "--arg", "n=1024")
    described = write("m.json", json.dumps(answer(run, "describe", "my kernels/m.cl", "--arg", "n=1024")))
    assert (direct["kernel"], direct["verdict"], direct["grid"]) == ("multiply", "gain", [1024, 1024])
    assert answer(run, "predict", described)["speedup"] == direct["speedup"]
    assert [own["platform"] for own in answer(run, "compare", "my kernels/m.cl")] == ["h100", "h200", "xeon-pocl"]


def test_several_kernels_are_all_printed_but_json_needs_one(run, write):
    path = write("two.cl", MULTIPLY + ADD)
    assert [line.split(":")[0] for line in run("predict", path)[1].splitlines() if " on h100 (modelled" in line] == [
        "multiply",
        "add",
    ]
    status, _, err = run("predict", path, "--format", "json")
    assert (status, "name one (--kernel) of multiply, add" in err) == (2, True)
    assert answer(run, "predict", path, "--kernel", "add")["kernel"] == "add"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--kernel", "multipy"), "did you mean multiply?"),
        (("--arg", "nn=4"), "has no size 'nn'"),
        (("--sweep", "m=1,2"), "has no size 'm'"),
        (("--sweep", "group=16,16"), "as in 16x16"),
        (("--group", "64x64"), "runs 1024 at most"),
    ],
)
def test_bad_options_are_named(run, write, options, message):
    status, _, err = run("predict", write("m.cl", MULTIPLY), *options)
    assert status == 2
    assert message in err


def test_a_sweep_gives_both_times_at_each_point(run, write):
    rows = answer(run, "predict", write("m.cl", MULTIPLY), "--sweep", "n=64,2048", "--sweep", "group=8x8,32x8")
    assert [row["sweep"] for row in rows] == [{"n": n, "group": g} for n in (64, 2048) for g in ([8, 8], [32, 8])]
    assert rows[2]["naive_us"] > 100 * rows[0]["naive_us"]
    assert "Without staging the kernel is fastest at" in run("predict", "MAP-408", "--sweep", "group")[1]


def test_write_keeps_line_ends_the_mark_the_mode_and_a_link(run, write):
    clean = run("rewrite", write("clean.cl", MULTIPLY))[1]
    path = write("m.cl", b"\xef\xbb\xbf" + MULTIPLY.replace("\n", "\r\n").encode())
    path.chmod(0o640)
    os.symlink(path, "link.cl")
    assert run("rewrite", "link.cl", "--write")[:2] == (0, "")
    assert path.read_bytes() == b"\xef\xbb\xbf" + clean.replace("\n", "\r\n").encode()
    assert (path.stat().st_mode & 0o777, sorted(os.listdir())) == (0o640, ["clean.cl", "link.cl", "m.cl"])
    assert "\n\t__local float a_tile" in clean


def test_a_file_that_is_not_utf8_is_left_alone(run, write):
    path = write("m.cl", MULTIPLY.encode("latin-1"))
    status, _, err = run("rewrite", path, "--write")
    assert (status, "save it as UTF-8" in err, path.read_bytes()) == (2, True, MULTIPLY.encode("latin-1"))


def test_a_losing_plan_is_written_with_a_warning(run, write):
    text = (
        "__kernel void k(__global const float *a, __global float *o) { o[get_global_id(0)] = a[get_global_id(0) / 2]; }"
    )
    status, out, err = run("rewrite", write("k.cl", text), "--diff", "--group", "1024")
    assert (status, out.splitlines()[:2]) == (0, ["--- k.cl", "+++ k.cl"])
    assert "predicted to be slower" in err


def test_a_macro_from_the_command_line_is_pinned(run, write):
    text = "kernel void k(global const float *a, global float *o) { int x = get_global_id(0); o[x] = a[x] + a[x + R]; }"
    out = run("rewrite", write("k.cl", text), "-DR=2")[1]
    assert out.startswith("#ifndef R\n#define R 2\n#endif\n")
    assert out.endswith('}\n#if R != 2\n#error "k was rewritten for R=2"\n#endif\n')


def test_every_kernel_of_a_file_is_rewritten_whole(run, write):
    walk = """__kernel void walk(__global const float *a, __global float *o) {
        int x = get_global_id(0), j = 0;
        while (j < STEPS) { o[x] += a[x*STEPS + j]; j++; }
    }"""
    text = run("rewrite", write("k.cl", MULTIPLY + walk), "-DSTEPS=8")[1]
    assert (text.count("#define STEPS"), text.count("// Staged in"), text.count("{")) == (1, 2, text.count("}"))
