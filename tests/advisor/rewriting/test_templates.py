"""A template is staged for one instance, and its other instances still compile."""

import shutil
import subprocess

import pytest

from aristotle.advisor.prediction.choosing import choose_platform
from aristotle.advisor.rewriting.files import rewrite_file
from aristotle.frontend.project.settings import Launch, Settings
from aristotle.frontend.project.sources import sent_source
from tests import ROOT
from tests.advisor.rewriting.test_pinning import errors, nvcc, rewrite_of, rewritten

WINDOW = """__global__ void k(const T *a, T *out, int n)
{
    int x = blockIdx.x*blockDim.x + threadIdx.x;
    if (x >= n) return;
    T s = T();
    constexpr int W = 2*R + 1;
    for (int i = 0; i < W; i++) s += a[x + i];
    out[x] = s;
}
"""
CHUNKED = WINDOW.replace("i < W", "i < n").replace("a[x + i]", "a[i]")
HEAD = "template <typename T, int R>\n"
PLAIN = "struct P { float u, v; __device__ void operator+=(const P &o) { u += o.u; } };\n"
CONSTRUCTED = PLAIN.replace("v;", "v; __device__ P() : u(0), v(0) {}")


def instances(*listed, scope=""):
    return "".join(f"template __global__ void {scope}k<{t}, {rest}>(const {t} *, {t} *, int);\n" for t, rest in listed)


FILES = {
    "types": PLAIN + HEAD + WINDOW + instances(("float", 2), ("double", 3), ("unsigned char", 1), ("P", 2)),
    "constructor": CONSTRUCTED + HEAD + WINDOW + instances(("float", 2), ("P", 2)),
    "chunks": CONSTRUCTED + HEAD + CHUNKED + instances(("float", 2), ("double", 1), ("P", 2)),
    "values": "namespace t { enum class M { A, B };\ntemplate <class T, size_t R, bool F = true, M m = M::B>\n"
    f"{WINDOW}}}\n" + instances(("unsigned int", "2, false, t::M::A"), ("float", 3), scope="t::"),
    "defaults": f"template <class T = float, int R = (3 > 2)>\n{WINDOW}",
}


@pytest.mark.parametrize(
    ("name", "tests"),
    [
        ("types", "__is_same(T, float) && R == 2 &&"),
        ("constructor", "__is_same(T, float) && R == 2 &&"),
        ("values", "__is_same(T, unsigned int) && R == 2 && F == false && (long long)m == (long long)t::M::A"),
        ("defaults", "__is_same(T, float) && R == 1 &&"),
    ],
)
def test_only_the_analysed_instance_uses_the_tiles(name, tests):
    result = rewrite_of(FILES[name])
    ((kernel, fix),) = result.fixes.items()
    assert f"const bool staged = {tests}" in result.text
    assert f"only {kernel} is to be staged" in fix.notes[-1]


def test_a_constant_is_checked_in_that_instance():
    assert "rewritten for W=5" in errors(rewritten(FILES["types"]).replace("2*R + 1", "2*R + 3"))[0]


@pytest.fixture(scope="module")
def all_rewritten():
    return "".join(f"namespace {name} {{\n{rewritten(text)}}}\n" for name, text in FILES.items())


def test_every_instance_compiles_with_nvcc(all_rewritten, tmp_path):
    compiled = nvcc(all_rewritten, tmp_path)
    assert compiled.returncode == 0 and "__shared__" not in compiled.stderr, compiled.stderr


def test_every_instance_compiles_as_hip(all_rewritten, tmp_path):
    clang = next(filter(shutil.which, ("clang++", *(f"clang++-{version}" for version in range(22, 17, -1)))), None)
    if not clang:
        pytest.skip("needs clang")
    (tmp_path / "k.hip").write_text(all_rewritten)
    options = ["-xhip", "-std=c++17", "--cuda-device-only", "--offload-arch=gfx90a"]
    options += ["-nogpuinc", "-nogpulib", "-fsyntax-only", "-w"]
    preludes = [f"-include{ROOT / 'kernels' / name}" for name in ("limits_prelude.h", "cuda_prelude.h")]
    compiled = subprocess.run([clang, *options, *preludes, tmp_path / "k.hip"], capture_output=True, check=False)
    assert compiled.returncode == 0, compiled.stderr.decode()


def test_instances_from_the_settings_do_not_change_one_text_twice():
    settings = Settings(kernel_launches={"k<float, 2>": Launch(), "k<double, 3>": Launch()})
    result = rewrite_file(sent_source(HEAD + CHUNKED, settings), choose_platform("h100")[0], None)
    assert list(result.fixes) == ["k<float, 2>"] and errors(result.text) == []
    assert "k<double, 3> is not rewritten: the template is rewritten for k<float, 2>" in result.refusals[0]
