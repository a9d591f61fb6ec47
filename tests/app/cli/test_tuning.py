"""`tune`, `verify --tune`, their hints, and the editor's fix."""

import json
import shlex

import pytest

from aristotle.app.lsp.actions import actions
from aristotle.app.lsp.analysis import analyse
from aristotle.frontend.project.settings import Settings
from tests.app.cli.test_verifying import known  # noqa: F401

BLUR = """// aristotle: group=16,16 w=4096 h=4096
kernel void blur(global const float *in, global float *out, int w, int h)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= w - 4 || y >= h - 4) return;
    float sum = 0;
    for (int j = 0; j < 5; j++)
        for (int i = 0; i < 5; i++)
            sum += in[(y + j)*w + x + i];
    out[y*w + x] = sum;
}
"""
PRODUCT = """// aristotle: group=16,16 n=2048
kernel void product(global const float *a, global const float *b, global float *c, int n)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= n || y >= n) return;
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += a[y*n + k] * b[k*n + x];
    c[y*n + x] = sum;
}
"""
FILL = "kernel void fill(global float *out) { out[get_global_id(0)] = 1; }\n"
COUNT = """// aristotle: grid=4194304 group=256
kernel void count(global const uchar *a, global int *bins) { atomic_inc(&bins[a[get_global_id(0)]]); }
"""


def test_writes_each_kernel_once_and_keeps_the_rest_of_the_file(run, write):
    text = "\ufeff" + (BLUR + FILL + COUNT).replace("\n", "\r\n")
    path = write("k.cl", text)
    status, out, err = run("tune", path, "--write")
    tuned = path.read_bytes().decode()
    assert (status, out) == (0, "")
    assert "blur: Computing" in err and "fill: Left as it is" in err and "count: Gather `bins`" in err
    assert tuned.startswith("\ufeff") and FILL.strip() in tuned and tuned.count("\n") == tuned.count("\r\n")
    assert run("tune", path, "--diff")[:2] == (0, "")


def test_the_advice_names_a_command_that_writes_it(run, write):
    out = run("predict", write("my k.cl", BLUR), "--arg", "w=8192")[1]
    command = next(line for line in out.splitlines() if line.startswith("To write it: aristotle "))
    tuned = json.loads(run(*shlex.split(command)[4:], "--format", "json")[1])
    assert f"makes blur {tuned['speedup']:.2f}x as fast" in " ".join(out.split())
    assert (tuned["grid"], tuned["group"], tuned["basis"]) == ([8192, 4096], [16, 16], "modelled")


def test_a_free_launch_is_printed_with_its_rule(run, write):
    tuned = json.loads(run("tune", write("k.cl", BLUR), "--free-launch", "--format", "json")[1])
    outputs = next(step for step in tuned["steps"] if step["step"] == "outputs")
    across = tuned["group"][0] * outputs["x"]
    assert f"(w + {across - 5}) / {across} along x" in tuned["source"]
    assert tuned["grid"][0] == -(-4092 // across) * tuned["group"][0]


@pytest.mark.parametrize("free", [(), ("--free-launch",)])
@pytest.mark.parametrize(("text", "sizes"), [(BLUR, ("w=2052", "h=1031")), (BLUR, ("w=2051", "h=1031"))])
def test_verify_finds_it_the_same_at_ragged_sizes(run, write, text, sizes, free):
    options = "--platform", "h100", "--device", "cpu", "--format", "json", *(f"--arg={size}" for size in sizes)
    status, out, err = run("verify", write("k.cl", text), "--tune", *free, *options)
    assert status == 0, err
    report = json.loads(out)
    assert report["status"] == "identical" and (report["tuned"]["grid"] != report["grid"]) == bool(free)


def test_measured_times_choose_the_variant_and_are_used_again(run, write, known):  # noqa: F811
    options = write("k.cl", BLUR), "--arg", "w=512", "--arg", "h=256", "--format", "json"
    status, out, err = run("tune", *options, "--measure", "--device", "cpu")
    assert status == 0, err
    timed = [float(line.rpartition(": ")[2][:-1]) for line in err.splitlines() if line.startswith("  ")]
    tuned = json.loads(out)
    assert len(timed) == 12
    assert tuned["speedup"] == pytest.approx(max(timed) if tuned["steps"] else 1, abs=0.006)
    best = json.loads(run("predict", *options, "--platform", "mine")[1])["best"]
    assert best["drop_in"] is not None, "without those times, nothing can be said of a CPU"


@pytest.mark.parametrize(
    ("text", "arguments", "words"),
    [
        (BLUR + FILL, ("tune", "--format", "json"), "name one (--kernel)"),
        (BLUR, ("tune", "--device", "cpu"), "--device: needs --measure"),
        (BLUR.replace("group=16,16", ""), ("tune", "--free-launch", "--write"), "--group: is needed"),
        (BLUR.replace("= sum", "="), ("tune",), "blur cannot be read"),
        (BLUR, ("verify", "--free-launch"), "--free-launch: needs --tune"),
        (FILL, ("verify", "--tune", "--device", "cpu"), "nothing to verify"),
    ],
)
def test_refusals_leave_the_file(run, write, text, arguments, words):
    path = write("k.cl", text)
    status, out, err = run(arguments[0], path, *arguments[1:])
    assert (status, out, path.read_text()) == (2, "", text) and words in err


@pytest.mark.parametrize(("text", "code"), [(BLUR, "LM104"), (PRODUCT, "LM101")])
def test_one_hint_for_a_kernel_and_its_fix_is_what_tune_writes(run, write, text, code):
    path = write("k.cl", text)
    (hint,) = json.loads(run("lint", path, "--select", "LM1", "--format", "json")[1])
    tuned = json.loads(run("tune", path, "--format", "json")[1])
    assert hint["code"] == code and f"{tuned['speedup']:.2f}x as fast" in hint["message"]
    (action,) = actions(analyse(path.absolute().as_uri(), text, None, Settings()), 1, 99)
    assert action.title == tuned["title"]
