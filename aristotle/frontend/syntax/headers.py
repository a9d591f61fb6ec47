"""The system headers that nobody need have, because the preludes stand in for them or only host code uses them."""

import os
import re

C = """assert complex ctype errno fenv float inttypes limits locale math setjmp signal stdalign stdarg stdbool stddef
    stdint stdio stdlib string time wchar"""
CPP = """algorithm array atomic bit bitset chrono complex concepts condition_variable deque exception filesystem fstream
    functional future initializer_list iomanip iosfwd iostream istream iterator limits list map memory mutex new numeric
    optional numbers ostream queue random ranges set span sstream stack stdexcept string string_view thread tuple
    type_traits typeinfo unordered_map unordered_set utility vector"""
SYSTEM = "dirent dlfcn fcntl getopt malloc memory omp pthread strings unistd windows"
CUDA = """builtin_types channel_descriptor cooperative_groups cuComplex cublas cublas_v2 cublasLt cuda cuda_bf16
    cuda_fp16 cuda_gl_interop cuda_pipeline cuda_pipeline_primitives cuda_profiler_api cuda_runtime cuda_runtime_api
    cuda_texture_types cufft curand curand_kernel cusparse device_atomic_functions device_functions
    device_launch_parameters driver_functions driver_types host_defines math_constants math_functions mma
    sm_20_atomic_functions texture_fetch_functions texture_types vector_functions vector_types"""

NAMES = frozenset(
    [*CPP.split(), *("c" + name for name in C.split()), *(name + ".h" for name in f"{C} {SYSTEM} {CUDA}".split())]
)
FOLDERS = (
    "sys/", "hip/", "cooperative_groups/", "cuda/", "cub/", "hipcub/", "GL/", "CL/", "OpenCL/", "torch/", "ATen/",
    "c10/", "THC/", "thrust/", "pybind11/", "cupy/", "experimental/",
)  # fmt: skip
TORCH_HEADERS = (
    "torch/extension.h", "torch/all.h", "torch/torch.h", "torch/types.h", "torch/library.h", "torch/script.h",
    "torch/serialize/tensor.h", "ATen/ATen.h", "ATen/Dispatch.h", "ATen/AccumulateType.h", "ATen/OpMathType.h",
    "ATen/cuda/CUDAContext.h", "ATen/cuda/Atomic.cuh", "c10/cuda/CUDAGuard.h", "c10/macros/Macros.h", "c10/util/Half.h",
    "THC/THCAtomics.cuh",
)  # fmt: skip
COMPLEX_HEADERS = ("thrust/complex.h", "cupy/complex.cuh", "cuda/std/complex")
# By these, an include folder is known as that of CUDA, HIP, PyTorch or the C and C++ libraries.
_VENDORS = ("crt/host_defines.h", "cuda/std/version", "hip/hip_runtime.h", "ATen/ATen.h", "torch/all.h", "stdio.h")
_LIBRARY_NAME = re.compile(
    r"no template named|'(?:(?:std|thrust|cub|hipcub|cuda|nvcuda|cooperative_groups|at|c10|torch)\b"
    r"|(?:cuda|cublas|cufft|curand|cusparse|hip|nv|__)\w)"
)


def names_library(error: str) -> bool:
    """Whether a compiler's error may come from a part of a library that the preludes leave out."""
    return bool(_LIBRARY_NAME.search(error))


def is_stood_in_for(header: str) -> bool:
    return header in NAMES or header.startswith(FOLDERS)


def is_vendors(folder: str) -> bool:
    """Its headers would clash with the preludes."""
    return any(os.path.isfile(os.path.join(folder, name)) for name in _VENDORS)
