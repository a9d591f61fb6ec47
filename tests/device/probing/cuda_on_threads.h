// Just enough of CUDA and HIP to run a sum's source on the host: a thread for each work-item, one group at a time.
#include <barrier>
#include <cstddef>
#include <thread>
#include <vector>

#define __global__
#define __launch_bounds__(...)
#define __shared__ static
#define atomicAdd(to, value) __atomic_fetch_add(to, value, __ATOMIC_RELAXED)
#define atomicExch(to, value) __atomic_exchange_n(to, value, __ATOMIC_RELAXED)
#define __syncthreads() all.arrive_and_wait()
#define __shfl_xor_sync(mask, own, step) __shfl_xor(own, step, 32)

constexpr unsigned GROUP = 64;
struct uint2 { unsigned x, y; };
struct uint4 { unsigned x, y, z, w; };
thread_local uint2 threadIdx, blockIdx, gridDim;
std::barrier all(GROUP);

unsigned __shfl_xor(unsigned own, int step, int)
{
    static unsigned offered[GROUP];
    offered[threadIdx.x] = own;
    __syncthreads();
    own = offered[threadIdx.x ^ step];
    __syncthreads();
    return own;
}

using Kernel = void(const int *, unsigned long long, unsigned *, unsigned long long *);

extern "C" void launch(Kernel *sum, unsigned groups, const int *in, size_t n, unsigned *total, unsigned long long *state)
{
    std::vector<std::jthread> threads;
    for (unsigned item = 0; item < GROUP; item++)
        threads.emplace_back([=] {
            for (threadIdx.x = item, gridDim.x = groups; blockIdx.x < groups; blockIdx.x++) {
                sum(in, n, total, state);
                __syncthreads();
            }
        });
}
