// Stands in for PyTorch's headers, as far as kernels and their launches use them.
#pragma once
#pragma clang system_header

// A dispatch reads as its first type.
#define __DISPATCH(name, T, ...) [&] { using name = T; return __VA_ARGS__(); }()
#define __REAL(type, name, ...) __DISPATCH(scalar_t, float, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES __REAL
#define AT_DISPATCH_FLOATING_TYPES_AND_HALF __REAL
#define AT_DISPATCH_FLOATING_AND_COMPLEX_TYPES __REAL
#define AT_DISPATCH_ALL_TYPES __REAL
#define AT_DISPATCH_ALL_TYPES_AND_COMPLEX __REAL
#define AT_DISPATCH_FLOATING_TYPES_AND(a, ...) __REAL(__VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND2(a, b, ...) __REAL(__VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND3(a, b, c, ...) __REAL(__VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND(a, ...) __REAL(__VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND2(a, b, ...) __REAL(__VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND3(a, b, c, ...) __REAL(__VA_ARGS__)
#define AT_DISPATCH_REDUCED_FLOATING_TYPES(type, name, ...) __DISPATCH(scalar_t, at::Half, __VA_ARGS__)
#define AT_DISPATCH_INTEGRAL_TYPES(type, name, ...) __DISPATCH(scalar_t, int, __VA_ARGS__)
#define AT_DISPATCH_INDEX_TYPES(type, name, ...) __DISPATCH(index_t, int, __VA_ARGS__)

#define TORCH_CHECK(...) ((void)0)
#define TORCH_INTERNAL_ASSERT(...) ((void)0)
#define AT_ASSERT(...) ((void)0)
#define AT_ASSERTM(...) ((void)0)
#define CUDA_KERNEL_ASSERT(...) ((void)(0 && (__VA_ARGS__)))
#define C10_CUDA_KERNEL_LAUNCH_CHECK() ((void)0)
#define AT_CUDA_CHECK(call) call
#define C10_CUDA_CHECK(call) call
#define C10_HOST_DEVICE __host__ __device__
#define C10_DEVICE __device__
#define C10_ALWAYS_INLINE inline
#define C10_RESTRICT __restrict__
#define C10_WARP_SIZE 32
#define C10_LAUNCH_BOUNDS_1(threads) __launch_bounds__(threads)
#define C10_LAUNCH_BOUNDS_2(threads, blocks) __launch_bounds__(threads)
#define CUDA_KERNEL_LOOP_TYPE(i, n, T) for (T i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += blockDim.x * gridDim.x)
#define CUDA_KERNEL_LOOP(i, n) CUDA_KERNEL_LOOP_TYPE(i, n, int)
#define PYBIND11_MODULE(name, variable) template <class Module> void __module(Module variable)
#define TORCH_LIBRARY PYBIND11_MODULE
#define TORCH_LIBRARY_IMPL(name, key, variable) template <class Module> void __module_##key(Module variable)

extern "C++" {

namespace c10 {
typedef __fp16 Half;
typedef __bf16 BFloat16;
namespace cuda {
namespace compat {
using ::abs, ::ceil, ::exp, ::floor, ::log, ::max, ::min, ::pow, ::rsqrt, ::sqrt, ::tanh;
}
}
}

namespace at {
using namespace c10;
template <class T> struct OpMathType { typedef T type; };
template <> struct OpMathType<Half> { typedef float type; };
template <> struct OpMathType<BFloat16> { typedef float type; };
template <class T> using opmath_type = typename OpMathType<T>::type;
template <class T, bool> struct AccumulateType { typedef std::conditional_t<__is_integral(T), int64_t, opmath_type<T>> type; };
template <class T, bool is_cuda> using acc_type = typename AccumulateType<T, is_cuda>::type;

// `frontend/syntax/accessors.py` gives these methods their meaning.
template <class T> struct DefaultPtrTraits { typedef T *PtrType; };
template <class T> struct RestrictPtrTraits { typedef T *__restrict__ PtrType; };
#define __ACCESSOR(name) \
    template <class T, size_t N, template <class> class Traits = DefaultPtrTraits, class Index = int64_t> struct name { \
        typename Traits<T>::PtrType pointer; \
        Index sizes[N], strides[N]; \
        __host__ __device__ Index size(Index) const, stride(Index) const; \
        __host__ __device__ T *data() const; \
        __host__ __device__ std::conditional_t<N == 1, T &, TensorAccessor<T, N - (N > 1), Traits, Index>> operator[](Index) const; \
    };
__ACCESSOR(TensorAccessor)
__ACCESSOR(GenericPackedTensorAccessor)
#define __PACKED_ACCESSOR(name, ...) \
    template <class T, size_t N, template <class> class Traits = DefaultPtrTraits __VA_OPT__(,) __VA_ARGS__> using name
__PACKED_ACCESSOR(PackedTensorAccessor32) = GenericPackedTensorAccessor<T, N, Traits, int32_t>;
__PACKED_ACCESSOR(PackedTensorAccessor64) = GenericPackedTensorAccessor<T, N, Traits, int64_t>;
__PACKED_ACCESSOR(PackedTensorAccessor, class Index = int64_t) = GenericPackedTensorAccessor<T, N, Traits, Index>;

struct Tensor;
template <class T> __HD T ceil_div(T, T);
namespace cuda {
using namespace c10::cuda;
template <class T> __HD T ATenCeilDiv(T, T);
}
}

namespace torch {
using namespace at;
}

__ATOMIC1(gpuAtomicAdd) __ATOMIC1(gpuAtomicAddNoReturn) __ATOMIC1(gpuAtomicMax) __ATOMIC1(gpuAtomicMin)
__ANY T WARP_SHFL(T, int, int = 32, unsigned = ~0u);
__ANY T WARP_SHFL_UP(T, unsigned, int = 32, unsigned = ~0u);
__ANY T WARP_SHFL_DOWN(T, unsigned, int = 32, unsigned = ~0u);
__ANY T WARP_SHFL_XOR(T, int, int = 32, unsigned = ~0u);

}
