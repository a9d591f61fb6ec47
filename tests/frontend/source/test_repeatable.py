import os
import subprocess
import sys

TEXT = """
void elsewhere(global float *p);
kernel void turn(global const float *in, global float *out, int dx, int dy, int pitch) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x < dx && y < dy) out[x*pitch + y] = in[y*pitch + x];
}
kernel void pass(global float *a, global float *b, global float *c, int n) {
    elsewhere(get_global_id(0) < n ? a : get_local_id(0) ? b : c);
}
"""
PROGRAM = """
import sys, aristotle
for kernel in ("turn", "pass"):
    print(aristotle.predict(source=sys.argv[1], kernel=kernel))
"""


def test_every_process_gives_the_same_answer():
    """The order of a set of strings changes with the hash seed."""
    command = [sys.executable, "-c", PROGRAM, TEXT]
    answers = {
        subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed}, text=True) for seed in "1234"
    }
    assert len(answers) == 1
    assert "dx=256, dy=256 in place of what was assumed, the verdict would be" in answers.pop()
