import json
import os
import subprocess
import sys

import pytest

ASCII = {"LC_ALL": "", "LC_CTYPE": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
GEMV = """// Andr\u00e9 \u6f22
kernel void gemv(global const float *a, global const float *x, global float *y) {
    float sum = 0;
    for (int c = 0; c < 1024; c++)
        sum += a[get_global_id(0) * 1024 + c] * x[c];
    y[get_global_id(0)] = sum;
}
"""


def run_in(environment, *arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, env=os.environ | environment)
    assert b"Traceback" not in done.stderr, done.stderr
    return done.stdout.decode()


@pytest.mark.parametrize("environment", [ASCII, {"PYTHONIOENCODING": "cp1252"}])
def test_a_device_with_an_accent(environment):
    script = """
from aristotle.app.cli import listing
from aristotle.app.cli.main import main
listing._particulars = lambda _: " \\xe9\\u2122\\u6f22"
main(["platforms"])
"""
    assert "\u00e9\u2122\u6f22" in run_in(environment, "-c", script)


def test_rewritten_source_keeps_its_characters(write):
    write("k.cl", GEMV)
    assert run_in(ASCII, "-m", "aristotle", "rewrite", "k.cl", "--stage", "x").startswith(GEMV[:17])


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always name files in Unicode")
def test_paths_with_accents_in_a_projects_files(write, tmp_path):
    write("caf\u00e9/k.cl", '#include "a.h"\n#include "b.h"\n')
    write("caf\u00e9/skipp\u00e9d.cl", "kernel void broken(")
    write("\u00e0/a.h", "#define A 4\n")
    write("\u00fc/b.h", "kernel void k() { if (get_local_id(0) < A) barrier(CLK_LOCAL_MEM_FENCE); }\n")
    write("aristotle.toml", 'include-folders = ["\u00e0"]\nexclude = ["skipp\u00e9d.cl"]')
    write("compile_commands.json", json.dumps([{"file": "caf\u00e9/k.cl", "command": "clang -I\u00fc"}]))
    (log,) = json.loads(run_in(ASCII, "-m", "aristotle", "lint", "--format", "sarif"))["runs"]
    (result,) = log["results"]
    assert result["ruleId"] == "LM301"
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "%C3%BC/b.h"


def test_a_files_name_is_printed_as_it_was_typed(write):
    assert "\u00e9.gz" in run_in(ASCII, "-m", "aristotle", "export", "\u00e9.gz", "--platform", "xeon")
