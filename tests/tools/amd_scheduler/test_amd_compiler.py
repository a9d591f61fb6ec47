import pytest

from aristotle.errors import AristotleError, InputError
from aristotle.frontend.project.settings import Settings
from aristotle.frontend.project.sources import read_source
from aristotle.ir.tree import Input
from aristotle.tools.occupancy import amd_tools
from aristotle.tools.occupancy.amd_compiler import kernel_ir, kernel_resources

TILED = """kernel void other(global float *a) { local float big[8000]; big[get_local_id(0)] = *a; *a = big[(int)*a]; }
kernel void k(global float *a) {
    local float tile[SIDE];
    tile[get_local_id(0)] = SCALE * sqrt(a[get_global_id(0)]);
    barrier(CLK_LOCAL_MEM_FENCE);
    a[get_global_id(0)] = tile[(int)a[0]];
}
"""


def test_one_kernel_is_compiled_with_its_project_s_options(write):
    write("src/scale.h", "#define SCALE 2\n")
    write("scale.h", "#error the working folder is not searched\n")
    path = write("src/k.cl", "\ufeff" + f'#include "scale.h"\n{TILED}'.replace("\n", "\r\n"))
    used = kernel_resources(read_source(path, Settings(defines=("SIDE=4096",))).input, "k", "gfx908", 128)
    assert (used.symbol, used.local_bytes, used.group_items, used.occupancy) == ("k", 16384, 128, 2)
    assert 0 < used.vgprs < 16


def test_a_cuda_template_compiles_without_its_host_code():
    text = """#include <cuda_runtime.h>
    namespace n { template <int N> __global__ void k(float *a) {
        __shared__ float fixed[N]; extern __shared__ float more[];
        fixed[threadIdx.x] = more[threadIdx.x] = a[N]; __syncthreads(); a[threadIdx.x] = fixed[1] + more[3]; } }
    int main() { cudaDeviceSynchronize(); }"""
    used = kernel_resources(Input(text, "cuda"), "n::k<64>", "gfx90a")
    assert (used.local_bytes, used.has_dynamic_local, used.group_items) == (256, True, 1024)


@pytest.mark.parametrize(
    ("text", "arch", "said"),
    [
        ("float f(float); kernel void k(global float *a) { *a = f(*a); }", "gfx908", "k calls f, which neither"),
        ("kernel void k(global float *a) {\n*a = b; }", "gfx908", "source:2:6: error: use of undeclared"),
        ("kernel void kk() {}", "gfx908", "did you mean kk"),
    ],
)
def test_figures_that_would_mean_nothing_are_refused(text, arch, said):
    with pytest.raises(AristotleError, match=said):
        kernel_ir(Input(text, "opencl"), "k", arch)


def test_images_are_refused_where_there_are_no_instructions_for_them():
    try:
        amd_tools.device_libraries("gfx942")
    except AristotleError as error:
        pytest.skip(str(error))
    with pytest.raises(AristotleError, match="uses images"):
        kernel_ir(
            Input("kernel void k(write_only image2d_t i) { write_imagef(i, (int2)0, 1.f); }", "opencl"), "k", "gfx942"
        )


def test_an_architecture_is_not_an_option_of_clang():
    with pytest.raises(InputError, match="--arch"):
        kernel_ir(Input("kernel void k() {}", "opencl"), "k", "gfx908 -O0")


def test_what_is_missing_is_named(tmp_path, monkeypatch):
    old = tmp_path / "llc"
    old.write_text("#!/bin/sh\necho LLVM version 14.0.6\n")
    old.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(amd_tools, "_SYSTEM_ROOTS", ())
    for name in amd_tools.ROOT_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(AristotleError, match="apt install clang-19 llvm-19"):
        amd_tools.program("llc")
    with pytest.raises(AristotleError, match="apt install rocm-device-libs"):
        amd_tools.device_libraries("gfx908")
    with pytest.raises(AristotleError, match="apt install libamdhip64-dev"):
        amd_tools.hip_root()
