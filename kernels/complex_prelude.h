// The complex numbers of Thrust, CuPy and libcu++. Operands go by value, so that reading one is a plain load.
#pragma once

namespace thrust {
template <class T> struct alignas(2 * sizeof(T)) complex {
    typedef T value_type;
    T re, im;
    complex() = default;
    __host__ __device__ complex(T, T = 0);
    template <class U> __host__ __device__ complex(complex<U>);
    __host__ __device__ T real() const, imag() const;
    __host__ __device__ void real(T), imag(T);
#define __COMPOUND(op) template <class U> __host__ __device__ complex &operator op(U);
    __COMPOUND(+=) __COMPOUND(-=) __COMPOUND(*=) __COMPOUND(/=)
};
#define __BINARY(f) \
    template <class T, class U> __HD complex<decltype(T() + U())> f(complex<T>, complex<U>); \
    template <class T, class U> __HD complex<decltype(T() + U())> f(complex<T>, U); \
    template <class T, class U> __HD complex<decltype(T() + U())> f(T, complex<U>);
__BINARY(operator+) __BINARY(operator-) __BINARY(operator*) __BINARY(operator/) __BINARY(pow)
#define __UNARY(R, f) template <class T> __HD R f(complex<T>);
__UNARY(T, abs) __UNARY(T, arg) __UNARY(T, norm) __UNARY(T, real) __UNARY(T, imag) __UNARY(complex<T>, operator-)
__UNARY(complex<T>, conj) __UNARY(complex<T>, exp) __UNARY(complex<T>, log) __UNARY(complex<T>, sqrt)
__UNARY(complex<T>, sin) __UNARY(complex<T>, cos)
template <class T> __HD complex<T> polar(T, T = 0);
template <class T, class U> __HD bool operator==(complex<T>, U);
template <class T, class U> __HD bool operator!=(complex<T>, U);
}
namespace cuda::std { using thrust::complex, thrust::arg, thrust::conj, thrust::norm, thrust::polar; }
