// Stands in for the headers of CUDA, HIP and the C and C++ libraries, as far as kernels use them.
// It is read at every parse, so one template often stands for a family of overloads.
#pragma clang system_header

// The message marks each kernel, even one that does not parse. The deprecation makes clang name each
// instance of a kernel template that the file uses.
#define __global__ _Pragma("message \"aristotle: kernel\"") __attribute__((global, deprecated("aristotle: kernel")))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __managed__ __attribute__((device))
#define __grid_constant__
#define __forceinline__ __inline__
#define __inline_hint__
#define __launch_bounds__(...) __attribute__((launch_bounds(__FIRST(__VA_ARGS__, 0))))
#define __FIRST(first, ...) first
#define __maxnreg__(n)
#define __cluster_dims__(...)
#define __align__(n) __attribute__((aligned(n)))
#define __builtin_align__(n) __align__(n)
#define CUDARTAPI
#define CUDART_CB

#define __CUDACC__ 1
#ifdef __HIP__
#undef __CUDA_ARCH__
#undef __CUDA__
#undef __CUDACC__
#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z
#define HIP_DYNAMIC_SHARED(T, name) extern __shared__ T name[];
#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define hipLaunchKernelGGL(kernel, grid, block, bytes, stream, ...) kernel<<<grid, block, bytes, stream>>>(__VA_ARGS__)
#else
#define __NVCC__ 1
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 4
#define CUDART_VERSION 12040
#define CUDA_VERSION 12040
#endif

#define NULL __null
// The test never runs here, but a rewrite has to keep and rename the variables in it.
#define assert(...) ((void)(0 && (__VA_ARGS__)))
#define offsetof(T, field) __builtin_offsetof(T, field)
#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#define RAND_MAX INT_MAX
#define LLONG_MAX 9223372036854775807LL
#define LLONG_MIN (-9223372036854775807LL - 1)
#define ULLONG_MAX 18446744073709551615ULL
#define INT8_MAX SCHAR_MAX
#define INT8_MIN SCHAR_MIN
#define INT16_MAX SHRT_MAX
#define INT16_MIN SHRT_MIN
#define INT32_MAX INT_MAX
#define INT32_MIN INT_MIN
#define INT64_MAX LONG_MAX
#define INT64_MIN LONG_MIN
#define UINT8_MAX UCHAR_MAX
#define UINT16_MAX USHRT_MAX
#define UINT32_MAX UINT_MAX
#define UINT64_MAX ULONG_MAX
#define SIZE_MAX ULONG_MAX
#define INT8_C(x) x
#define INT16_C(x) x
#define INT32_C(x) x
#define UINT8_C(x) x
#define UINT16_C(x) x
#define UINT32_C(x) x##U
#define UINT64_C(x) x##UL
#define INT64_C(x) x##L
#define CUDART_PI M_PI
#define CUDART_PI_F 3.14159265f
#define CUDART_INF HUGE_VAL
#define CUDART_INF_F INFINITY
#define CUDART_NAN_F NAN

// Static, so that a file may define any of these for itself. Without `unused`, clang would load them all from
// the precompiled prelude to see which to warn of.
#define __D static __attribute__((device, unused))
#define __HD __D __host__
#define __ANY template <class T> __D
#define __ANY2 template <class T, class U> __D

// One block, so that the walk over the file's own declarations skips it in one step.
extern "C++" {

typedef __SIZE_TYPE__ size_t;
typedef long ptrdiff_t, ssize_t, intptr_t, int64_t, clock_t, time_t;
typedef unsigned long uintptr_t, uint64_t, ulong;
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t, ushort;
typedef unsigned int uint32_t, uint;
typedef struct _IO_FILE FILE;

// Vectors. A struct of a prelude whose first field is `x` is taken for one.
#define __VECTORS(N, T) \
    struct N##1 { T x; }; \
    struct __align__(2 * sizeof(T)) N##2 { T x, y; }; \
    struct N##3 { T x, y, z; }; \
    struct __align__(sizeof(T) < 4 ? 4 * sizeof(T) : 16) N##4 { T x, y, z, w; }; \
    __HD N##1 make_##N##1(T); __HD N##2 make_##N##2(T, T); __HD N##3 make_##N##3(T, T, T); \
    __HD N##4 make_##N##4(T, T, T, T);
__VECTORS(char, signed char) __VECTORS(uchar, unsigned char) __VECTORS(short, short) __VECTORS(ushort, unsigned short)
__VECTORS(int, int) __VECTORS(uint, unsigned) __VECTORS(long, long) __VECTORS(ulong, unsigned long)
__VECTORS(longlong, long long) __VECTORS(ulonglong, unsigned long long) __VECTORS(float, float)
__VECTORS(double, double)
struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
    constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
    __host__ __device__ operator uint3() const;
};
extern const __device__ uint3 threadIdx, blockIdx;
extern const __device__ dim3 blockDim, gridDim;
extern const __device__ int warpSize;

// Just enough of the host's side for launches to resolve.
typedef enum cudaError { cudaSuccess, hipSuccess = 0 } cudaError_t, hipError_t;
typedef struct CUstream_st *cudaStream_t, *hipStream_t;
typedef struct CUevent_st *cudaEvent_t, *hipEvent_t;
enum cudaMemcpyKind { cudaMemcpyHostToHost, cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice };
__host__ __device__ int cudaConfigureCall(dim3, dim3, size_t = 0, cudaStream_t = 0);
__host__ __device__ int __cudaPushCallConfiguration(dim3, dim3, size_t = 0, cudaStream_t = 0);
struct cudaPitchedPtr { void *ptr; size_t pitch, xsize, ysize; };
struct cudaExtent { size_t width, height, depth; };


// The part of the runtime that devices have.
enum { cudaStreamDefault, cudaStreamNonBlocking };
typedef unsigned long long cudaGraphConditionalHandle;
template <class T> __HD cudaError_t cudaMalloc(T **, size_t);
__HD cudaError_t cudaFree(void *), cudaDeviceSynchronize(), cudaGetLastError(), cudaPeekAtLastError();
__HD cudaError_t cudaStreamCreateWithFlags(cudaStream_t *, unsigned), cudaStreamDestroy(cudaStream_t);
__HD cudaError_t cudaMemcpyAsync(void *, const void *, size_t, cudaMemcpyKind, cudaStream_t = 0);
__HD const char *cudaGetErrorString(cudaError_t);
__D void cudaGraphSetConditional(cudaGraphConditionalHandle, unsigned), cudaGridDependencySynchronize();
__D void cudaTriggerProgrammaticLaunchCompletion();
__host__ __device__ void *operator new(size_t, void *), *operator new[](size_t, void *);

extern "C" {
__host__ __device__ int printf(const char *, ...);
__host__ __device__ void *malloc(size_t), free(void *), *memcpy(void *, const void *, size_t);
__host__ __device__ void *memset(void *, int, size_t);
}

// Synchronisation and warps.
extern "C" __device__ void __syncthreads();
__D void __syncwarp(unsigned = ~0u), __threadfence(), __threadfence_block(), __threadfence_system();
__D void __trap(), __brkpt(), __nanosleep(unsigned);
__D int __syncthreads_count(int), __syncthreads_and(int), __syncthreads_or(int);
__D int __all(int), __any(int), __all_sync(unsigned, int), __any_sync(unsigned, int);
__D unsigned __ballot(int), __ballot_sync(unsigned, int), __activemask(), __lane_id();
__D clock_t clock();
__D long long clock64();
#define __SHUFFLE(f) __ANY T f(T, int, int = 32); __ANY T f##_sync(unsigned long long, T, int, int = 32);
__SHUFFLE(__shfl) __SHUFFLE(__shfl_up) __SHUFFLE(__shfl_down) __SHUFFLE(__shfl_xor)
__ANY unsigned __match_any_sync(unsigned, T);
__ANY unsigned __match_all_sync(unsigned, T, int *);
#define __REDUCE(op) __ANY T __reduce_##op##_sync(unsigned, T);
__REDUCE(add) __REDUCE(min) __REDUCE(max) __REDUCE(and) __REDUCE(or) __REDUCE(xor)

// Memory.
template <class T> struct __same { typedef T type; };
#define __LOAD(f) __ANY T f(const T *);
#define __STORE(f) __ANY void f(T *, typename __same<T>::type);
__LOAD(__ldg) __LOAD(__ldca) __LOAD(__ldcg) __LOAD(__ldcs) __LOAD(__ldlu) __LOAD(__ldcv)
__STORE(__stwb) __STORE(__stcg) __STORE(__stcs) __STORE(__stwt)
#define __ATOMIC1(f) __ANY T f(T *, typename __same<T>::type);
#define __ATOMIC(f) __ATOMIC1(f) __ATOMIC1(f##_block) __ATOMIC1(f##_system)
__ATOMIC(atomicAdd) __ATOMIC(atomicSub) __ATOMIC(atomicExch) __ATOMIC(atomicMin) __ATOMIC(atomicMax)
__ATOMIC(atomicInc) __ATOMIC(atomicDec) __ATOMIC(atomicAnd) __ATOMIC(atomicOr) __ATOMIC(atomicXor)
__ATOMIC1(unsafeAtomicAdd)
#define __SWAP(f) __ANY T f(T *, typename __same<T>::type, typename __same<T>::type);
__SWAP(atomicCAS) __SWAP(atomicCAS_block) __SWAP(atomicCAS_system)
__D size_t __cvta_generic_to_shared(const void *), __cvta_generic_to_global(const void *);
__D void __pipeline_memcpy_async(void *, const void *, size_t, size_t = 0), __pipeline_commit();
__D void __pipeline_wait_prior(size_t);

// Mathematics. The templates are for numbers alone, as files add their own overloads for vectors.
template <class T, bool = __is_arithmetic(T) || __is_enum(T)> struct __number {};
template <class T> struct __number<T, true> { typedef decltype(+T()) type; };
#define __NUMBER(T) typename __number<T>::type
#define __MATH1(F) __D float F##f(float), F(float); __D double F(double); __ANY decltype(__NUMBER(T)() + 0.0) F(T);
#define __MATH2(F) \
    __D float F##f(float, float), F(float, float); __ANY2 decltype(__NUMBER(T)() + __NUMBER(U)() + 0.0) F(T, U);
__MATH1(sqrt) __MATH1(rsqrt) __MATH1(cbrt) __MATH1(rcbrt) __MATH1(exp) __MATH1(exp2) __MATH1(exp10) __MATH1(expm1)
__MATH1(log) __MATH1(log2) __MATH1(log10) __MATH1(log1p) __MATH1(logb) __MATH1(sin) __MATH1(cos) __MATH1(tan)
__MATH1(sinpi) __MATH1(cospi) __MATH1(asin) __MATH1(acos) __MATH1(atan) __MATH1(sinh) __MATH1(cosh) __MATH1(tanh)
__MATH1(asinh) __MATH1(acosh) __MATH1(atanh) __MATH1(erf) __MATH1(erfc) __MATH1(erfinv) __MATH1(erfcinv)
__MATH1(lgamma) __MATH1(tgamma) __MATH1(normcdf) __MATH1(normcdfinv) __MATH1(fabs) __MATH1(floor) __MATH1(ceil)
__MATH1(round) __MATH1(trunc) __MATH1(rint) __MATH1(nearbyint) __MATH1(erfcx) __MATH1(cyl_bessel_i0)
__MATH1(cyl_bessel_i1) __MATH1(j0) __MATH1(j1)
__MATH2(pow) __MATH2(fmin) __MATH2(fmax) __MATH2(fmod) __MATH2(fdim) __MATH2(atan2) __MATH2(hypot) __MATH2(rhypot)
__MATH2(copysign) __MATH2(remainder) __MATH2(nextafter)
__D float pow(float, int), fmaf(float, float, float), fma(float, float, float), ldexpf(float, int);
__D float scalbnf(float, int), frexpf(float, int *), modff(float, float *), nanf(const char *), fdividef(float, float);
__D float norm3df(float, float, float), rnorm3df(float, float, float), saturate(float);
__D double fma(double, double, double), ldexp(double, int), scalbn(double, int), frexp(double, int *);
__D float norm4df(float, float, float, float), rnorm4df(float, float, float, float), remquof(float, float, int *);
__D float y0f(float), y1f(float), jnf(int, float), ynf(int, float), scalblnf(float, long);
__D double norm3d(double, double, double), rnorm3d(double, double, double), remquo(double, double, int *);
__D int ilogb(double), ilogbf(float);
__D double modf(double, double *), nan(const char *);
__D void sincosf(float, float *, float *), sincospif(float, float *, float *), __sincosf(float, float *, float *);
__ANY void sincos(double, T *, T *);
__ANY void sincospi(double, T *, T *);
__D long lrint(double), lrintf(float), lround(double), lroundf(float), labs(long);
__D long long llrint(double), llrintf(float), llround(double), llroundf(float), llabs(long long);
__ANY bool isnan(T);
__ANY bool isinf(T);
__ANY bool isfinite(T);
__ANY bool signbit(T);
template <class T> __HD __NUMBER(T) abs(T);
template <class T, class U> __HD decltype(__NUMBER(T)() + __NUMBER(U)()) min(T, U);
template <class T, class U> __HD decltype(__NUMBER(T)() + __NUMBER(U)()) max(T, U);
__D unsigned umin(unsigned, unsigned), umax(unsigned, unsigned);
__D long long llmin(long long, long long), llmax(long long, long long);
__D unsigned long long ullmin(unsigned long long, unsigned long long), ullmax(unsigned long long, unsigned long long);

// Intrinsics.
__D float __expf(float), __exp10f(float), __logf(float), __log2f(float), __log10f(float), __sinf(float), __cosf(float);
__D float __tanf(float), __powf(float, float), __fdividef(float, float), __saturatef(float), __frsqrt_rn(float);
#define __ROUNDED(T, f, ...) __D T f##_rn(__VA_ARGS__), f##_rz(__VA_ARGS__), f##_ru(__VA_ARGS__), f##_rd(__VA_ARGS__);
__ROUNDED(float, __fadd, float, float) __ROUNDED(float, __fsub, float, float) __ROUNDED(float, __fmul, float, float)
__ROUNDED(float, __fdiv, float, float) __ROUNDED(float, __fmaf, float, float, float) __ROUNDED(float, __frcp, float)
__ROUNDED(float, __fsqrt, float) __ROUNDED(double, __dadd, double, double) __ROUNDED(double, __dsub, double, double)
__ROUNDED(double, __dmul, double, double) __ROUNDED(double, __ddiv, double, double) __ROUNDED(double, __drcp, double)
__ROUNDED(double, __dsqrt, double) __ROUNDED(double, __fma, double, double, double) __ROUNDED(int, __float2int, float)
__ROUNDED(unsigned, __float2uint, float) __ROUNDED(long long, __float2ll, float) __ROUNDED(float, __int2float, int)
__ROUNDED(float, __uint2float, unsigned) __ROUNDED(int, __double2int, double) __ROUNDED(float, __double2float, double)
__ROUNDED(unsigned, __double2uint, double) __ROUNDED(long long, __double2ll, double)
__ROUNDED(unsigned long long, __float2ull, float) __ROUNDED(unsigned long long, __double2ull, double)
__ROUNDED(float, __ll2float, long long) __ROUNDED(float, __ull2float, unsigned long long)
__ROUNDED(double, __ll2double, long long) __ROUNDED(double, __ull2double, unsigned long long)
__ROUNDED(float, __fmaf_ieee, float, float, float)
__D float __tanhf(float);
__D double __int2double_rn(int), __uint2double_rn(unsigned);
__D double __longlong_as_double(long long), __hiloint2double(int, int);
__D float __int_as_float(int), __uint_as_float(unsigned);
__D int __float_as_int(float), __double2hiint(double), __double2loint(double), __mul24(int, int), __mulhi(int, int);
__D int __clz(int), __clzll(long long), __ffs(int), __ffsll(long long), __popc(unsigned), __popcll(unsigned long long);
__D int __hadd(int, int), __rhadd(int, int);
__D unsigned __float_as_uint(float), __umul24(unsigned, unsigned), __umulhi(unsigned, unsigned), __brev(unsigned);
__D unsigned __sad(int, int, unsigned), __usad(unsigned, unsigned, unsigned), __fns(unsigned, unsigned, int);
__D unsigned __byte_perm(unsigned, unsigned, unsigned), __funnelshift_l(unsigned, unsigned, unsigned);
__D unsigned __funnelshift_r(unsigned, unsigned, unsigned), __funnelshift_lc(unsigned, unsigned, unsigned);
__D unsigned __funnelshift_rc(unsigned, unsigned, unsigned), __uhadd(unsigned, unsigned), __urhadd(unsigned, unsigned);
__D long long __double_as_longlong(double), __mul64hi(long long, long long);
__D unsigned long long __brevll(unsigned long long), __umul64hi(unsigned long long, unsigned long long);
__ANY2 U __dp4a(T, T, U);
template <class T, class U, class V> __D V __dp2a_lo(T, U, V);
template <class T, class U, class V> __D V __dp2a_hi(T, U, V);
#define __PACKED(f) __D unsigned f##2(unsigned, unsigned), f##4(unsigned, unsigned);
#define __SIGNS(f) __PACKED(f##s) __PACKED(f##u)
#define __PACKED_TESTS(f) __PACKED(f##eq) __PACKED(f##ne) __SIGNS(f##lt) __SIGNS(f##le) __SIGNS(f##gt) __SIGNS(f##ge)
#define __PACKED1(f) __D unsigned f##2(unsigned), f##4(unsigned);
__PACKED(__vadd) __PACKED(__vaddss) __PACKED(__vaddus) __PACKED(__vsub) __PACKED(__vsubss) __PACKED(__vsubus)
__SIGNS(__vabsdiff) __SIGNS(__vsad) __SIGNS(__vmax) __SIGNS(__vmin) __SIGNS(__vavg) __PACKED(__vhaddu)
__PACKED_TESTS(__vcmp) __PACKED_TESTS(__vset)
__PACKED1(__vabs) __PACKED1(__vabsss) __PACKED1(__vneg) __PACKED1(__vnegss)
#define __THREE(T, f) __D T f(T, T, T);
#define __DYNAMIC(f) \
    __THREE(int, f##_s32) __THREE(int, f##_s32_relu) __THREE(unsigned, f##_u32) __THREE(unsigned, f##_s16x2) \
    __THREE(unsigned, f##_s16x2_relu) __THREE(unsigned, f##_u16x2)
__DYNAMIC(__viaddmax) __DYNAMIC(__viaddmin) __DYNAMIC(__vimax3) __DYNAMIC(__vimin3)

// Floats of two bytes.
typedef __fp16 __half, half;
typedef __bf16 __nv_bfloat16, nv_bfloat16, __hip_bfloat16, hip_bfloat16;
#define __ARITHMETIC(head, T, U) \
    head T operator+(T, U); head T operator-(T, U); head T operator*(T, U); head T operator/(T, U);
#define __UPDATES(head, T, U) \
    head T &operator+=(T &, U); head T &operator-=(T &, U); head T &operator*=(T &, U); head T &operator/=(T &, U);
struct __align__(4) __half2 { half x, y; __half2() = default; __host__ __device__ __half2(half, half); };
struct __align__(4) __nv_bfloat162 {
    __bf16 x, y;
    __nv_bfloat162() = default;
    __host__ __device__ __nv_bfloat162(__bf16, __bf16);
};
typedef __half2 half2;
typedef __nv_bfloat162 nv_bfloat162, __hip_bfloat162;
__ARITHMETIC(__D, half2, half2) __UPDATES(__D, half2, half2)
__ARITHMETIC(__D, nv_bfloat162, nv_bfloat162) __UPDATES(__D, nv_bfloat162, nv_bfloat162)
#define __WHOLE(T, t, U, u) __ROUNDED(U, __##t##2##u, T) __ROUNDED(T, __##u##2##t, U)
#define __CONVERSIONS(T, t, V) \
    __WHOLE(T, t, short, short) __WHOLE(T, t, ushort, ushort) __WHOLE(T, t, int, int) __WHOLE(T, t, uint, uint) \
    __WHOLE(T, t, long long, ll) __WHOLE(T, t, unsigned long long, ull) \
    __HD T __float2##t(float), __float2##t##_rn(float), __float2##t##_rz(float), __float2##t##_ru(float); \
    __HD T __float2##t##_rd(float), __double2##t(double), __low2##t(V), __high2##t(V); \
    __HD T __short_as_##t(short), __ushort_as_##t(ushort); \
    __HD short __##t##_as_short(T); __HD ushort __##t##_as_ushort(T); \
    __HD float __##t##2float(T); __HD float2 __##t##22float2(V); \
    __HD V make_##t##2(T, T), __halves2##t##2(T, T), __##t##2##t##2(T), __float2##t##2_rn(float); \
    __HD V __floats2##t##2_rn(float, float), __float22##t##2_rn(float2), __low2##t##2(V), __high2##t##2(V); \
    __HD V __lows2##t##2(V, V), __highs2##t##2(V, V), __lowhigh2highlow(V);
__CONVERSIONS(__fp16, half, half2) __CONVERSIONS(__bf16, bfloat16, nv_bfloat162)
__ANY float __low2float(T);
__ANY float __high2float(T);
#define __HALF1(f) __ANY T h##f(T); __ANY T h2##f(T);
#define __HALF2(f, way) __ANY T f##way(T, T); __ANY T f##2##way(T, T);
#define __HALF3(way) __ANY T __hfma##way(T, T, T); __ANY T __hfma2##way(T, T, T);
#define __HALF_SUM(f) __HALF2(f, ) __HALF2(f, _rn) __HALF2(f, _sat)
#define __HALF_TEST1(f) \
    __ANY bool __h##f(T, T); __ANY T __h##f##2(T, T); __ANY bool __hb##f##2(T, T); __ANY unsigned __h##f##2_mask(T, T);
#define __HALF_TEST(f) __HALF_TEST1(f) __HALF_TEST1(f##u)
__HALF1(exp) __HALF1(exp2) __HALF1(exp10) __HALF1(log) __HALF1(log2) __HALF1(log10) __HALF1(sqrt) __HALF1(rsqrt)
__HALF1(rcp) __HALF1(sin) __HALF1(cos) __HALF1(tanh) __HALF1(ceil) __HALF1(floor) __HALF1(rint) __HALF1(trunc)
__HALF_SUM(__hadd) __HALF_SUM(__hsub) __HALF_SUM(__hmul) __HALF2(__hdiv, ) __HALF3() __HALF3(_sat) __HALF3(_relu)
__HALF2(__hmax, ) __HALF2(__hmin, ) __HALF2(__hmax, _nan) __HALF2(__hmin, _nan)
__HALF_TEST(eq) __HALF_TEST(ne) __HALF_TEST(lt) __HALF_TEST(le) __HALF_TEST(gt) __HALF_TEST(ge)
__ANY T __h2div(T, T);
__ANY T __hneg(T);
__ANY T __hneg2(T);
__ANY T __habs(T);
__ANY T __habs2(T);
__ANY T __hisnan2(T);
__ANY bool __hisnan(T);
__ANY int __hisinf(T);

#ifdef __HIP__
#ifndef __AMDGCN__
// AMD's built-ins, as on gfx9.
#define __AMDGCN_WAVEFRONT_SIZE 64
#define __AMDGCN_WAVEFRONT_SIZE__ 64
__D void __builtin_amdgcn_s_barrier(), __builtin_amdgcn_wave_barrier(), __builtin_amdgcn_sched_barrier(int);
__D void __builtin_amdgcn_s_waitcnt(int), __builtin_amdgcn_s_sleep(int), __builtin_amdgcn_s_setprio(short);
__D void __builtin_amdgcn_fence(unsigned, const char *, ...), __builtin_amdgcn_sched_group_barrier(int, int, int);
__D unsigned __builtin_amdgcn_wavefrontsize(), __builtin_amdgcn_mbcnt_lo(unsigned, unsigned);
__D unsigned __builtin_amdgcn_mbcnt_hi(unsigned, unsigned), __builtin_amdgcn_ballot_w32(bool);
__D unsigned long long __builtin_amdgcn_ballot_w64(bool), __builtin_amdgcn_read_exec();
__D int __builtin_amdgcn_ds_bpermute(int, int), __builtin_amdgcn_ds_permute(int, int);
__D int __builtin_amdgcn_ds_swizzle(int, int), __builtin_amdgcn_mov_dpp(int, int, int, int, bool);
__D int __builtin_amdgcn_update_dpp(int, int, int, int, int, bool);
__D float __builtin_amdgcn_rcpf(float), __builtin_amdgcn_rsqf(float), __builtin_amdgcn_exp2f(float);
__ANY T __builtin_amdgcn_readfirstlane(T);
__ANY T __builtin_amdgcn_readlane(T, int);
#endif

// HIP's vectors have operators.
template <class T> struct __vector {};
#define __IS_VECTOR(N) \
    template <> struct __vector<N##2> { typedef N##2 type; }; \
    template <> struct __vector<N##3> { typedef N##3 type; }; \
    template <> struct __vector<N##4> { typedef N##4 type; };
__IS_VECTOR(int) __IS_VECTOR(uint) __IS_VECTOR(uchar) __IS_VECTOR(float) __IS_VECTOR(double)
#define __VECTOR_OPERATOR(op) \
    __ANY2 typename __vector<T>::type operator op(T, U); \
    template <class T, class U, class = __NUMBER(T)> __D typename __vector<U>::type operator op(T, U); \
    __ANY2 typename __vector<T>::type &operator op##=(T &, U);
__VECTOR_OPERATOR(+) __VECTOR_OPERATOR(-) __VECTOR_OPERATOR(*) __VECTOR_OPERATOR(/)
__ANY typename __vector<T>::type operator-(T);
#endif

// Complex numbers.
typedef float2 cuComplex, cuFloatComplex, cufftComplex, hipComplex, hipFloatComplex;
typedef double2 cuDoubleComplex, cufftDoubleComplex, hipDoubleComplex;
typedef float cufftReal;
typedef double cufftDoubleReal;
#define __COMPLEX(C, T, f) \
    __HD C cuCadd##f(C, C), cuCsub##f(C, C), cuCmul##f(C, C), cuCdiv##f(C, C), cuConj##f(C), cuCfma##f(C, C, C); \
    __HD T cuCreal##f(C), cuCimag##f(C), cuCabs##f(C);
__COMPLEX(float2, float, f) __COMPLEX(double2, double, )
__HD float2 make_cuComplex(float, float), make_cuFloatComplex(float, float);
__HD double2 make_cuDoubleComplex(double, double);

// Textures and surfaces.
typedef unsigned long long cudaTextureObject_t, cudaSurfaceObject_t, hipTextureObject_t, hipSurfaceObject_t;
typedef unsigned long long CUtexObject, CUsurfObject;
enum cudaTextureReadMode { cudaReadModeElementType, cudaReadModeNormalizedFloat };
enum cudaSurfaceBoundaryMode { cudaBoundaryModeZero, cudaBoundaryModeClamp, cudaBoundaryModeTrap };
enum { cudaTextureType1D = 1, cudaTextureType2D, cudaTextureType3D };
template <class T, int = 1, int = 0> struct __attribute__((device_builtin_texture_type)) texture { int normalized; };
template <class T, int = 1> struct __attribute__((device_builtin_surface_type)) surface { int unused; };
template <class T, int mode, int lanes = 0> struct __texel { typedef T type; };
template <class T> struct __texel<T, 1> { typedef float type; };
template <> struct __texel<uchar2, 1> { typedef float2 type; };
template <> struct __texel<uchar4, 1> { typedef float4 type; };
template <> struct __texel<ushort4, 1> { typedef float4 type; };
#define __TEXTURE(f, ...) \
    __ANY T f(cudaTextureObject_t, __VA_ARGS__); \
    template <class T, int n, int mode> __D typename __texel<T, mode>::type f(texture<T, n, mode>, __VA_ARGS__);
__TEXTURE(tex1Dfetch, int) __TEXTURE(tex1D, float) __TEXTURE(tex2D, float, float) __TEXTURE(tex3D, float, float, float)
__TEXTURE(tex1DLayered, float, int) __TEXTURE(tex2DLayered, float, float, int) __TEXTURE(tex2DLod, float, float, float)
__TEXTURE(texCubemap, float, float, float) __TEXTURE(tex2Dgather, float, float, int = 0)
#define __SURFACE(f, ...) \
    __ANY2 void f##write(T, U, __VA_ARGS__, cudaSurfaceBoundaryMode = cudaBoundaryModeTrap); \
    __ANY2 void f##read(T *, U, __VA_ARGS__, cudaSurfaceBoundaryMode = cudaBoundaryModeTrap); \
    __ANY T f##read(cudaSurfaceObject_t, __VA_ARGS__, cudaSurfaceBoundaryMode = cudaBoundaryModeTrap);
__SURFACE(surf1D, int) __SURFACE(surf2D, int, int) __SURFACE(surf3D, int, int, int)
__SURFACE(surf2DLayered, int, int, int)

// Random numbers.
typedef struct curandStateXORWOW { long long state[6]; } curandState, curandState_t, curandStateXORWOW_t;
typedef struct curandStatePhilox4_32_10 { long long state[8]; } curandStatePhilox4_32_10_t;
typedef struct curandStateMRG32k3a { long long state[6]; } curandStateMRG32k3a_t;
typedef struct curandStateSobol32 { unsigned state[35]; } curandStateSobol32_t;
typedef struct curandStateSobol64 { long long state[67]; } curandStateSobol64_t;
typedef unsigned curandDirectionVectors32_t[32];
typedef unsigned long long curandDirectionVectors64_t[64];
template <class... T> __D void curand_init(T...);
#define __RANDOM(R, f) __ANY R f(T *);
__RANDOM(unsigned, curand) __RANDOM(float, curand_uniform) __RANDOM(float, curand_normal)
__RANDOM(double, curand_uniform_double) __RANDOM(double, curand_normal_double) __RANDOM(float2, curand_normal2)
__RANDOM(float4, curand_uniform4) __RANDOM(float4, curand_normal4) __RANDOM(uint4, curand4)
__ANY unsigned curand_poisson(T *, double);
__ANY float curand_log_normal(T *, float, float);

namespace cooperative_groups {
#define __GROUP __device__ void sync() const; __device__ unsigned thread_rank() const;
#define __SIZED __GROUP __device__ unsigned size() const, num_threads() const;
#define __WARP \
    __device__ unsigned meta_group_rank() const, meta_group_size() const, ballot(int) const; \
    __device__ int any(int) const, all(int) const; \
    template <class T> __device__ T shfl(T, int) const; \
    template <class T> __device__ T shfl_up(T, int) const; \
    template <class T> __device__ T shfl_down(T, int) const; \
    template <class T> __device__ T shfl_xor(T, int) const; \
    template <class T> __device__ unsigned match_any(T) const;
struct thread_group { __SIZED };
struct thread_block : thread_group {
    __SIZED
    __device__ dim3 group_index() const, thread_index() const, group_dim() const, dim_threads() const;
};
struct grid_group : thread_group {
    __SIZED
    __device__ bool is_valid() const;
    __device__ unsigned block_rank() const, num_blocks() const;
    __device__ dim3 group_dim() const, dim_blocks() const, block_index() const;
};
struct cluster_group : thread_group {
    __SIZED
    __device__ unsigned block_rank() const, num_blocks() const;
    __device__ dim3 dim_blocks() const, block_index() const;
    template <class T> __device__ T *map_shared_rank(T *, int) const;
};
struct coalesced_group : thread_group { __SIZED __WARP };
template <unsigned N, class Parent = void> struct thread_block_tile : thread_group {
    __GROUP __WARP
    static constexpr unsigned size() { return N; }
    static constexpr unsigned num_threads() { return N; }
};
template <unsigned N = 1024> struct block_tile_memory {};
__D thread_block this_thread_block();
template <unsigned N> __D thread_block this_thread_block(block_tile_memory<N> &);
__D grid_group this_grid();
__D cluster_group this_cluster();
__D coalesced_group coalesced_threads();
__D thread_block_tile<1> this_thread();
__D thread_group tiled_partition(const thread_group &, unsigned);
template <unsigned N, class T> __D thread_block_tile<N> tiled_partition(const T &);
__ANY coalesced_group binary_partition(const T &, bool);
__ANY2 coalesced_group labeled_partition(const T &, U);
__ANY void sync(const T &);
__ANY void synchronize(const T &);
__ANY void wait(const T &);
template <unsigned N, class T> __D void wait_prior(const T &);
template <class G, class T, class U> __D void memcpy_async(const G &, T *, const T *, U);
#define __FUNCTOR(f) template <class T> struct f { __device__ T operator()(T, T) const; };
__FUNCTOR(plus) __FUNCTOR(less) __FUNCTOR(greater) __FUNCTOR(bit_and) __FUNCTOR(bit_or) __FUNCTOR(bit_xor)
template <class G, class T, class F> __D T reduce(const G &, T, F);
template <class G, class T, class... F> __D T inclusive_scan(const G &, T, F...);
template <class G, class T, class... F> __D T exclusive_scan(const G &, T, F...);
}

namespace nvcuda {
namespace wmma {
struct matrix_a; struct matrix_b; struct accumulator; struct row_major; struct col_major;
namespace precision { struct tf32; }
enum layout_t { mem_row_major, mem_col_major };
template <class T> struct __element { typedef T type; };
template <> struct __element<precision::tf32> { typedef float type; };
template <class Use, int m, int n, int k, class T, class Layout = void> struct fragment {
    enum { num_elements = m * n / 32 };
    typename __element<T>::type x[num_elements];
};
__ANY2 void fill_fragment(T &, U);
__ANY2 void load_matrix_sync(T &, const U *, unsigned, layout_t = mem_row_major);
__ANY2 void store_matrix_sync(T *, const U &, unsigned, layout_t);
template <class C, class A, class B> __D void mma_sync(C &, const A &, const B &, const C &, bool = false);
__D float __float_to_tf32(float);
}
}

// CUB's collectives. Their storage is about as large as the real one's.
namespace cub {
enum BlockReduceAlgorithm { BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY, BLOCK_REDUCE_RAKING, BLOCK_REDUCE_WARP_REDUCTIONS };
enum BlockScanAlgorithm { BLOCK_SCAN_RAKING, BLOCK_SCAN_RAKING_MEMOIZE, BLOCK_SCAN_WARP_SCANS };
#define __CUB_FUNCTOR(f) struct f { template <class T> __device__ T operator()(const T &, const T &) const; };
__CUB_FUNCTOR(Sum) __CUB_FUNCTOR(Max) __CUB_FUNCTOR(Min) __CUB_FUNCTOR(ArgMax) __CUB_FUNCTOR(ArgMin)
template <class K, class V> struct KeyValuePair {
    K key;
    V value;
    KeyValuePair() = default;
    __device__ KeyValuePair(const K &, const V &);
};
#define __COLLECTIVE(C, cells) \
    struct TempStorage { T storage[cells]; }; \
    __device__ C(); \
    __device__ C(TempStorage &);
#define __GIVING(f) template <class I, class... R> __device__ T f(const I &, const R &...) const;
#define __FILLING(f) template <class I, class... R> __device__ void f(const I &, I &, R &&...) const;
#define __SCANS __FILLING(InclusiveSum) __FILLING(ExclusiveSum) __FILLING(InclusiveScan) __FILLING(ExclusiveScan)
template <class T, int x, int = 0, int y = 1, int z = 1>
struct BlockReduce { __COLLECTIVE(BlockReduce, x * y * z / 32 + 2) __GIVING(Sum) __GIVING(Reduce) };
template <class T, int = 32> struct WarpReduce { __COLLECTIVE(WarpReduce, 1) __GIVING(Sum) __GIVING(Reduce) };
template <class T, int x, int way = 0, int y = 1, int z = 1>
struct BlockScan { __COLLECTIVE(BlockScan, x * y * z / (way == BLOCK_SCAN_WARP_SCANS ? 32 : 1) + 2) __SCANS };
template <class T, int = 32> struct WarpScan { __COLLECTIVE(WarpScan, 1) __SCANS __GIVING(Broadcast) };
#define __CHANGING(f) template <class... R> __device__ void f(R &&...) const;
// Only the ways that transpose use their storage.
#define __MOVING(C, f, W) \
    enum C##Algorithm { W##_DIRECT, W##_STRIPED, W##_VECTORIZE, W##_TRANSPOSE, W##_WARP_TRANSPOSE, \
                        W##_WARP_TRANSPOSE_TIMESLICED }; \
    template <class T, int x, int items, C##Algorithm way = W##_DIRECT, int y = 1, int z = 1> struct C { \
        __COLLECTIVE(C, way < W##_TRANSPOSE ? 1 : items * (way > W##_WARP_TRANSPOSE ? 32 : x * y * z)) \
        template <class P, class... R> __device__ void f(P, T (&)[items], R...) const; \
    }; \
    template <int = 0, class P, class U, int n, class... R> __device__ void f##DirectStriped(int, P, U (&)[n], R...); \
    template <class P, class U, int n, class... R> __device__ void f##DirectBlocked(int, P, U (&)[n], R...);
__MOVING(BlockLoad, Load, BLOCK_LOAD) __MOVING(BlockStore, Store, BLOCK_STORE)
struct NullType {};
template <class T, int x, int items, class = NullType, int = 4> struct BlockRadixSort {
    __COLLECTIVE(BlockRadixSort, x * items) __CHANGING(Sort) __CHANGING(SortDescending)
    __CHANGING(SortBlockedToStriped) __CHANGING(SortDescendingBlockedToStriped)
};
template <class T, int x, int items> struct BlockExchange {
    __COLLECTIVE(BlockExchange, x * items) __CHANGING(StripedToBlocked) __CHANGING(BlockedToStriped)
    __CHANGING(ScatterToBlocked) __CHANGING(ScatterToStriped)
};
}
namespace hipcub = cub;

namespace std {
using ::size_t, ::ptrdiff_t, ::intptr_t, ::uintptr_t, ::int8_t, ::int16_t, ::int32_t, ::int64_t, ::uint8_t, ::uint16_t;
using ::uint32_t, ::uint64_t, ::printf, ::memcpy, ::memset, ::abs, ::fabs, ::sqrt, ::cbrt, ::exp, ::exp2, ::log, ::log2;
using ::log10, ::log1p, ::pow, ::sin, ::cos, ::tan, ::asin, ::acos, ::atan, ::atan2, ::tanh, ::erf, ::floor, ::ceil;
using ::round, ::trunc, ::fmin, ::fmax, ::fmod, ::fma, ::hypot, ::copysign, ::isnan, ::isinf, ::isfinite;
using ::rint, ::nearbyint, ::lround, ::expm1, ::sinh, ::cosh, ::asinh, ::acosh, ::atanh, ::erfc, ::lgamma, ::tgamma;
using ::ldexp, ::frexp, ::modf, ::fdim, ::remainder, ::signbit;
using ::sqrtf, ::expf, ::logf, ::powf, ::sinf, ::cosf, ::fabsf, ::floorf, ::ceilf, ::fminf, ::fmaxf;
// Those with bodies are used in constant expressions. Calls to them are still calls to built-ins.
template <class T> constexpr T min(T a, T b) { return b < a ? b : a; }
template <class T> constexpr T max(T a, T b) { return a < b ? b : a; }
__ANY T clamp(T, T, T);
__ANY void swap(T &, T &);
template <class T, T v> struct integral_constant { static constexpr T value = v; };
template <bool b> using bool_constant = integral_constant<bool, b>;
template <class...> using void_t = void;
template <class T, class U> struct pair { T first; U second; };
typedef integral_constant<bool, true> true_type;
typedef integral_constant<bool, false> false_type;
template <class T, class U> constexpr bool is_same_v = __is_same(T, U);
template <class T, class U> struct is_same : integral_constant<bool, __is_same(T, U)> {};
#define __TRAIT(f) \
    template <class T> constexpr bool f##_v = __##f(T); \
    template <class T> struct f : integral_constant<bool, __##f(T)> {};
__TRAIT(is_integral) __TRAIT(is_floating_point) __TRAIT(is_arithmetic) __TRAIT(is_signed) __TRAIT(is_unsigned)
template <bool, class T = void> struct enable_if {};
template <class T> struct enable_if<true, T> { typedef T type; };
template <bool b, class T = void> using enable_if_t = typename enable_if<b, T>::type;
template <bool, class T, class U> struct conditional { typedef T type; };
template <class T, class U> struct conditional<false, T, U> { typedef U type; };
template <bool b, class T, class U> using conditional_t = typename conditional<b, T, U>::type;
#define __TRANSFORM(f) \
    template <class T> struct f { using type = __##f(T); }; \
    template <class T> using f##_t = typename f<T>::type;
__TRANSFORM(remove_cv) __TRANSFORM(remove_const) __TRANSFORM(remove_pointer) __TRANSFORM(decay)
__TRANSFORM(make_unsigned) __TRANSFORM(make_signed)
template <class T> struct remove_reference { using type = __remove_reference_t(T); };
template <class T> using remove_reference_t = typename remove_reference<T>::type;
__ANY remove_reference_t<T> &&move(T &&);
__ANY T &&forward(remove_reference_t<T> &);
// The parts of a tuple are not followed.
template <class... T> struct tuple {
    char bytes[(sizeof(T) + ... + 1)];
    tuple() = default;
    template <class... U> __host__ __device__ tuple(const U &...);
};
template <class... T> __HD tuple<decay_t<T>...> make_tuple(T &&...);
template <size_t n, class... T> __HD __type_pack_element<n, T...> get(const tuple<T...> &);
template <class T, class U> __HD pair<T, U> make_pair(T, U);
template <class T> struct numeric_limits {
    static constexpr bool __is_real = __is_floating_point(T);
    static constexpr T max() {
        return __is_real ? T(sizeof(T) > 4 ? DBL_MAX : FLT_MAX) : T(~0ull >> (64 - 8 * sizeof(T) + (T(-1) < T(0))));
    }
    static constexpr T lowest() { return __is_real ? -max() : T(-1) < T(0) ? T(-max() - 1) : T(0); }
    static constexpr T min() { return __is_real ? T(sizeof(T) > 4 ? DBL_MIN : FLT_MIN) : lowest(); }
    static constexpr T epsilon() { return T(sizeof(T) > 4 ? DBL_EPSILON : FLT_EPSILON); }
    static constexpr T infinity() { return T(__builtin_inf()); }
    static constexpr T quiet_NaN() { return T(__builtin_nan("")); }
};
}

namespace thrust {
using std::get, std::make_pair, std::make_tuple, std::max, std::min, std::pair, std::swap, std::tuple;
}

namespace cuda {
enum thread_scope { thread_scope_system, thread_scope_device, thread_scope_block, thread_scope_thread };
enum memory_order {
    memory_order_relaxed, memory_order_consume, memory_order_acquire, memory_order_release, memory_order_acq_rel,
    memory_order_seq_cst
};
namespace std {
using namespace ::std;
using cuda::memory_order, cuda::memory_order_relaxed, cuda::memory_order_acquire, cuda::memory_order_release;
using cuda::memory_order_acq_rel, cuda::memory_order_seq_cst;
}
#define __UPDATE(f, qualifier) __device__ T f(T, memory_order = memory_order_seq_cst) qualifier;
#define __ATOMIC_METHODS(qualifier) \
    __UPDATE(fetch_add, qualifier) __UPDATE(fetch_sub, qualifier) __UPDATE(fetch_min, qualifier) \
    __UPDATE(fetch_max, qualifier) __UPDATE(fetch_and, qualifier) __UPDATE(fetch_or, qualifier) \
    __UPDATE(exchange, qualifier) \
    __device__ T load(memory_order = memory_order_seq_cst) const; \
    __device__ void store(T, memory_order = memory_order_seq_cst) qualifier;
template <class T, thread_scope = thread_scope_system> struct atomic { T value; __ATOMIC_METHODS() };
template <class T, thread_scope = thread_scope_system> struct atomic_ref {
    __device__ atomic_ref(T &);
    __ATOMIC_METHODS(const)
};
template <thread_scope> struct barrier {
    unsigned long long state;
    struct arrival_token {};
    __device__ arrival_token arrive(ptrdiff_t = 1);
    __device__ void wait(arrival_token), arrive_and_wait(), arrive_and_drop();
};
template <thread_scope scope> __D void init(barrier<scope> *, ptrdiff_t);
enum class pipeline_role { producer, consumer };
template <thread_scope, unsigned char stages>
struct pipeline_shared_state { unsigned long long state[2 * stages + 1]; };
template <thread_scope> struct pipeline {
    __device__ void producer_acquire(), producer_commit(), consumer_wait(), consumer_release(), quit();
};
__D pipeline<thread_scope_thread> make_pipeline();
template <class G, thread_scope scope, unsigned char stages, class... T>
__D pipeline<scope> make_pipeline(const G &, pipeline_shared_state<scope, stages> *, T...);
template <unsigned char, class T> __D void pipeline_consumer_wait_prior(T &);
template <size_t> struct aligned_size_t { size_t value; __device__ explicit aligned_size_t(size_t); };
__ANY2 void memcpy_async(void *, const void *, T, U &);
template <class G, class T, class U> __D void memcpy_async(const G &, void *, const void *, T, U &);
}

}
