"""The system headers that nobody need have, because the preludes stand in for them or only host code uses them."""

C = """assert complex ctype errno fenv float inttypes limits locale math setjmp signal stdalign stdarg stdbool stddef
    stdint stdio stdlib string time wchar"""
CPP = """algorithm array atomic bitset chrono complex condition_variable deque exception filesystem fstream functional
    future initializer_list iomanip iosfwd iostream istream iterator limits list map memory mutex new numeric optional
    ostream queue random set sstream stack stdexcept string string_view thread tuple type_traits typeinfo unordered_map
    unordered_set utility vector"""
SYSTEM = "dlfcn fcntl getopt malloc memory omp pthread strings unistd windows"
CUDA = """builtin_types channel_descriptor cooperative_groups cuComplex cublas cublas_v2 cuda cuda_bf16 cuda_fp16
    cuda_gl_interop cuda_pipeline cuda_pipeline_primitives cuda_profiler_api cuda_runtime cuda_runtime_api
    cuda_texture_types cufft curand curand_kernel cusparse device_atomic_functions device_functions
    device_launch_parameters driver_functions driver_types host_defines math_constants math_functions mma
    sm_20_atomic_functions texture_fetch_functions texture_types vector_functions vector_types"""

NAMES = frozenset(
    [*CPP.split(), *("c" + name for name in C.split()), *(name + ".h" for name in f"{C} {SYSTEM} {CUDA}".split())]
)
FOLDERS = ("sys/", "hip/", "cooperative_groups/", "cuda/", "cub/", "hipcub/", "GL/", "CL/", "OpenCL/")


def is_stood_in_for(header: str) -> bool:
    return header in NAMES or header.startswith(FOLDERS)
