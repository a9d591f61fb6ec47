import json
import shutil

import numpy as np
import pytest

from aristotle.advisor.prediction.platforms import collected, shipped
from aristotle.costmodel.model.table import _count
from aristotle.store import reading
from aristotle.store.connection import connect
from aristotle.store.records import MAIN_RUN
from tests.device.measure.platforms import UNREACHABLE_RATE
from tests.store.homes import edited, vouched

BLUR = """// aristotle: grid=1000 group=64 n=1000
__kernel void blur(__global const float *a, __global float *out, int n, float gain) {
    int x = get_global_id(0);
    if (x >= n) return;
    float sum = 0;
    for (int k = 0; k < WIDTH; k++) sum += a[x + k];
    out[x] = sum * gain;
}
"""
# Two outputs for each work-item, summed from the other end.
PAIRS = """// aristotle: grid=500 group=32
__kernel void pairs(__global const float *in, __global float *result, int count, float scale) {
    for (int x = 2 * get_global_id(0); x < min(count, 2 * (int)get_global_id(0) + 2); x++) {
        float sum = 0;
        for (int k = WIDTH - 1; k >= 0; k--) sum += in[x + k];
        result[x] = sum * scale;
    }
}
"""


@pytest.fixture
def verify(run, write):
    write("blur.cl", BLUR)
    return lambda *options: run("verify", "blur.cl", "-DWIDTH=9", "--device", "cpu", *options)


@pytest.fixture
def known(home, cpu):
    """The shipped CPU's platform, as if this one had collected it."""
    known = next(known for known in shipped() if known.platform.device.kind == "cpu")
    (home / "models").mkdir(parents=True)
    shutil.copy(known.place.database, home / "measurements.sqlite")
    shutil.copy(known.place.model, home / "models" / "mine.npz")
    with edited(home) as connection:
        connection.execute("UPDATE platforms SET name = 'mine', facts = ?", (json.dumps(cpu.device._asdict()),))
    vouched(home, "mine")
    return known


def test_nothing_is_recorded_on_a_throttled_device(verify, known, home, monkeypatch):
    rates = known.platform.rates._replace(plain_ops_per_ns=UNREACHABLE_RATE)
    with edited(home) as connection:
        connection.execute("UPDATE platforms SET rates = ?", (json.dumps(rates._asdict()),))
    vouched(home, "mine")
    monkeypatch.setenv("ARISTOTLE_WAIT", "0")
    status, _, err = verify("--record")
    assert status == 2 and "is busy or throttled" in err
    assert collected()[0].totals.pairs == known.totals.pairs


def test_a_recorded_pair_is_looked_up_and_learned_from(verify, run, home, known):
    status, out, err = verify("--record", "--format", "json")
    assert status == 0, err
    report = json.loads(out)
    assert (report["status"], report["stage"], report["recorded"]) == ("identical", ["a"], True)
    assert report["predicted"]["platform"] == "mine" and report["predicted"]["is_this_device"]
    model = (home / "models" / "mine.npz").read_bytes()
    answer = json.loads(run("predict", "blur.cl", "-DWIDTH=9", "--format", "json")[1])
    assert (home / "models" / "mine.npz").read_bytes() == model, "one pair is not worth training again"
    assert (answer["basis"], answer["speedup"]) == ("measured", report["measured"]["speedup"])
    with connect(home / "measurements.sqlite") as connection:
        *earlier, pair = (p for p in reading.pairs(connection, 1, known.platform.recipe) if p.run == MAIN_RUN)
    assert len(earlier) == known.totals.pairs
    assert [row["stage"] for row in _count([[pair]], collected()[0].platform)[0]] == [("a",)]


def test_recording_needs_a_collection(verify):
    status, _, err = verify("--record")
    assert status == 2 and "aristotle collect --quick" in err


def test_the_text_puts_measured_beside_predicted(verify):
    status, out, _ = verify("--platform", "h100")
    words = " ".join(out.split())
    assert status == 0 and "the rewrite that stages `a` in local memory gives the same output, bit for bit" in words
    assert "measured" in words and "for h100, which is not this device" in words and "gain=0." in words


def test_another_version_has_its_own_launch_and_a_tolerance(verify, write):
    np.save("a.npy", np.linspace(-1, 3, 1008, dtype=np.float32))
    options = ("--against", write("pairs.cl", PAIRS), "--input", "a=a.npy", "--value", "gain=1.5", "--format", "json")
    status, out, err = verify(*options)
    assert status == 0, err
    report = json.loads(out)
    assert (report["status"], report["against"]["grid"], report["assumed"][-1][:19]) == (
        "close",
        [500],
        "random data for out",
    )
    status, out, _ = verify(*options, "--against-grid", "480")
    (found,) = json.loads(out)["differences"]
    assert (status, found["array"], found["element"], found["values"]) == (1, "out", 960, 40)


def test_a_crash_is_a_message(verify, write):
    faulty = write("faulty.cl", BLUR.replace("float sum", "out[(long)n << 36] = 1; float sum"))
    status, _, err = verify("--against", faulty)
    assert status == 2 and "crashed (Segmentation fault) while running faulty.cl" in err


def test_a_hang_is_a_message(verify, write):
    write("blur.cl", BLUR.replace("float sum", "while (((volatile __global const float *)a)[0] > 0) {} float sum"))
    status, _, err = verify("--against", "blur.cl", "--timeout", 1)
    assert status == 2 and "stopped after 1 s of running the original" in err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--value", "gian=2"), "did you mean gain"),
        (("--value", "gain=nan"), "finite number"),
        (("--value", "n=1.5"), "must be an integer"),
        (("--input", "a"), "a name and a value"),
        (("--input", "a=objects.npy"), "not a plain .npy"),
        (("--input", "a=blur.cl"), "not a plain .npy"),
        (("--against-grid", "8"), "needs --against"),
        (("--against", "blur.cl", "--record"), "Aristotle's rewrite"),
        (("--against", "other.cl"), "same arguments"),
    ],
)
def test_bad_options_are_refused(verify, write, options, message):
    np.save("objects.npy", np.array([{}]))
    write("other.cl", "__kernel void other(__global float *b) { b[0] = 1; }")
    status, out, err = verify(*options)
    assert (status, out) == (2, "") and message in err


def test_bins_bound_the_keys_of_a_histogram(run, write):
    path = write(
        "count.cl",
        "__kernel void count(__global int *keys, __global int *counts) {\n"
        "    atomic_inc(&counts[keys[get_global_id(0)]]);\n}\n",
    )
    status, out, err = run("verify", path, "--bins", 200, "--grid", 4096, "--device", "cpu")
    assert status == 0, err
    assert "gathers `counts` in local memory gives the same output" in out
    assert "integers of at most 199 in keys" in " ".join(out.split())
