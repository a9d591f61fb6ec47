"""`rewrite --write`, and the editor's fix."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest

from aristotle.advisor.rewriting import rewrite
from aristotle.app.cli import rewriting
from aristotle.app.lsp.actions import actions
from aristotle.app.lsp.analysis import analyse
from aristotle.frontend.project.settings import Settings

GAINING = """// aristotle: grid=4096,4096 group=32,8 n=4096
kernel void flip(global const float *in, global float *out, int n)
{
    int x = get_global_id(0), y = get_global_id(1);
    out[y*n + x] = in[x*n + y];
}
"""
LOSING = """// aristotle: grid=16777216 group=1024
kernel void halve(global const float *a, global float *o) { o[get_global_id(0)] = a[get_global_id(0) / 2]; }
"""
COUNTING = """// aristotle: grid=4194304 group=256
kernel void count(global const uchar *a, global int *bins) { atomic_inc(&bins[a[get_global_id(0)]]); }
"""
# Both have read the file and planned before either writes.
IN_STEP = """
import sys
from aristotle.app.cli import rewriting
from aristotle.app.cli.main import main

def planned(*arguments, plan=rewriting.rewrite_file, **named):
    result = plan(*arguments, **named)
    print(flush=True)
    sys.stdin.read()
    return result

rewriting.rewrite_file = planned
sys.exit(main())
"""


def saving_meanwhile(monkeypatch, path, edits):
    def planned(*arguments, plan=rewriting.rewrite_file, **named):
        path.write_text(path.read_text() + next(edits, ""))
        return plan(*arguments, **named)

    monkeypatch.setattr(rewriting, "rewrite_file", planned)


@pytest.mark.parametrize("is_linked", [False, True])
def test_an_edit_that_is_saved_meanwhile_is_kept(run, write, monkeypatch, is_linked):
    path = write("k.cl", GAINING)
    if is_linked:
        os.link(path, "same.cl")
    expected = run("rewrite", path)[1] + "// mine\n"
    saving_meanwhile(monkeypatch, path, iter(["// mine\n"]))
    assert run("rewrite", path, "--write")[0] == 0
    assert [own.read_text() for own in path.parent.iterdir()] == [expected] * (1 + is_linked)


def test_a_file_that_keeps_changing_is_not_written(run, write, monkeypatch):
    path = write("k.cl", GAINING)
    saving_meanwhile(monkeypatch, path, iter(["\n"] * 99))
    status, _, err = run("rewrite", path, "--write")
    assert (status, path.read_text().rstrip()) == (2, GAINING.rstrip()) and "keeps changing" in err


def test_two_rewrites_of_one_file_both_end_up_in_it(write):
    path = write("k.cl", GAINING + GAINING.replace("flip", "flop"))
    command = [sys.executable, "-c", IN_STEP, "rewrite", path, "--write", "--kernel"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*command, "flip"], **pipes) as one, subprocess.Popen([*command, "flop"], **pipes) as other:
        assert one.stdout.readline() and other.stdout.readline()
        one.stdin.close()
        other.stdin.close()
        assert (one.wait(), other.wait()) == (0, 0)
    assert (path.read_text().count("// Staged in"), os.listdir()) == (2, ["k.cl"])


def test_only_kernels_that_gain_are_written(run, write):
    path = write("k.cl", GAINING + LOSING)
    expected = run("rewrite", path, "--kernel", "flip")[1]
    status, out, err = run("rewrite", path, "--write", "--format", "json")
    assert (status, path.read_text()) == (0, expected) and expected.endswith(LOSING)
    assert [kernel["kernel"] for kernel in json.loads(out)["kernels"]] == ["flip"]
    assert "halve is left as it is: staging `a` is predicted to be slower" in err


def test_a_loss_is_written_only_with_stage(run, write):
    path = write("k.cl", LOSING)
    inode = path.stat().st_ino
    status, out, err = run("rewrite", path, "--write", "--diff")
    assert (status, out, path.read_text(), path.stat().st_ino) == (0, "", LOSING, inode) and "--stage a." in err
    assert run("rewrite", path, "--write", "--stage", "a")[0] == 0 and "a_tile" in path.read_text()


def test_a_kernel_with_no_verdict_is_not_written(run, write, monkeypatch):
    def unsure(*arguments, analyse=rewrite.analyse):
        prediction, variants = analyse(*arguments)
        return replace(prediction, verdict="unknown", reason="Cannot tell: it depends."), variants

    monkeypatch.setattr(rewrite, "analyse", unsure)
    status, _, err = run("rewrite", path := write("k.cl", GAINING), "--write")
    assert (status, path.read_text()) == (0, GAINING) and "no prediction" in err


def test_the_editor_offers_only_a_fix_that_gains():
    def titles(text):
        analysis = analyse("untitled:1", text, "opencl", Settings(platforms=("h100",)))
        assert "LM205" in {hint.code for hint in analysis.hints}
        return [action.title for action in actions(analysis, 1, 9)]

    assert len(titles(COUNTING)) == 1
    assert titles(COUNTING.replace("uchar", "int").replace("group=256", "group=256 bins=8192")) == []


def test_what_cannot_be_replaced_is_refused_before_it_is_read(run, write):
    os.mkfifo("pipe.cl")
    write("k.cl", GAINING).chmod(0o444)
    assert "not a plain file" in run("rewrite", "pipe.cl", "--write")[2]
    assert "read-only" in run("rewrite", "k.cl", "--write")[2]
