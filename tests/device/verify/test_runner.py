import numpy as np
import pytest

from aristotle.device.verify import opencl as backend_module
from aristotle.device.verify.differences import difference
from aristotle.device.verify.job import BufferArgument
from aristotle.device.verify.opencl import OpenCLBackend
from aristotle.device.verify.preparing import make_job
from aristotle.device.verify.runner import Runner
from aristotle.errors import AristotleError
from tests.device.verify.kernels import analysis_of, opencl

# One build serves many variants, which `fault` picks.
TEXT = opencl(
    "__global float *a, __global float *out, int n, char fault",
    """if (x >= n) return;
    out[x] += a[x - 1] * a[x];
    if (x == 7 && fault == 1) out[x] *= 1.00001f;
    if (x == 7 && fault == 2) out[-3] = 1;
    if (x == 7 && fault == 3) out[n] = 1;
    if (x == n - 1 && fault == 4) a[x] = 2;""",
)
ITEMS = 300_000


@pytest.fixture(scope="module")
def runner(cpu):
    backend = OpenCLBackend(cpu)
    return Runner(make_job(analysis_of(TEXT, grid=(ITEMS,), group=(64,), n=ITEMS, fault=0)), backend)


def faulty(runner, fault):
    *others, last = runner.job.original.arguments
    return runner.job.original._replace(arguments=(*others, last._replace(data=bytes([fault]))))


def test_an_update_starts_from_the_same_data_each_time(runner):
    timing = runner.time(faulty(runner, 9))
    assert timing.naive_us > 0 and len(timing.samples_ns) >= 3
    assert runner.compare(faulty(runner, 9)).status == "identical" and runner.is_telling
    a, out = (np.resize(buffer.period(0).view(np.float32), ITEMS) for buffer in runner.job.buffers)
    np.testing.assert_allclose(runner.read("out").view(np.float32)[1:], out[1:] + a[:-1] * a[1:], rtol=1e-6)


def test_one_wrong_element_is_found_unless_it_is_tolerated(runner):
    status, (found,) = runner.compare(faulty(runner, 1))
    assert (status, found.array, found.element, found.values) == ("different", "out", 7, 1)
    assert runner.compare(faulty(runner, 1), tolerance=1e-4).status == "close"
    assert runner.compare(faulty(runner, 1), tolerance=1e-6).status == "different"


@pytest.mark.parametrize(("fault", "element"), [(2, -3), (3, ITEMS)])
def test_guard_zones_catch_stray_stores(runner, fault, element):
    status, (found,) = runner.compare(faulty(runner, fault), tolerance=1)
    assert (status, found.element, found.is_outside) == ("different", element, True)


def test_a_store_to_an_input_is_found_by_the_device_and_undone(runner, monkeypatch):
    monkeypatch.setattr(backend_module, "_LEAST_COMPARED_ON_DEVICE", 0)
    assert [(own.array, own.element) for own in runner.compare(faulty(runner, 4)).differences] == [("a", ITEMS - 1)]
    assert runner.compare(faulty(runner, 9)).status == "identical"


def test_other_fusing_is_told_from_other_arithmetic(runner):
    split = TEXT.replace("out[x] += a[x - 1] * a[x];", "float product = a[x - 1] * a[x]; out[x] += product;")
    # A CPU without fused operations gives the same bits.
    assert runner.compare(runner.job.original.with_text(split)).status in ("contracted", "identical")


def test_a_build_error_is_quoted_with_its_line(runner):
    with pytest.raises(AristotleError, match=r":4:.*undeclared identifier 'b'"):
        runner.compare(runner.job.original.with_text(TEXT.replace("a[x - 1]", "b")))


def test_padding_and_the_payload_of_a_nan_do_not_count():
    dtype = np.dtype({"names": ["x"], "formats": ["f4"], "itemsize": 8})
    ours, theirs = np.array([[0x7FC00000, 1, 0, 2], [0x7FC00001, 3, 0, 4]], np.uint32).view(np.uint8)
    assert difference(BufferArgument("a", dtype, 16), 0, ours, theirs) is None
    theirs.view(np.float32)[2] = -0.0
    assert "a[1].x is -0 and should be 0" in str(difference(BufferArgument("a", dtype, 16), 0, ours, theirs))
