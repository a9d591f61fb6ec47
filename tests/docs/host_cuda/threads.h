// Just enough of CUDA to run the tutorial's kernel and its rewrite: a host thread for each thread of a block.
#include <algorithm>
#include <barrier>
#include <math.h>
#include <thread>
#include <utility>
#include <vector>

#define __global__
#define __shared__ static
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __syncthreads() block_barrier->arrive_and_wait()
#define __launch_bounds__(...)

using std::max, std::min;
struct dim3 { unsigned x, y, z; };
static thread_local dim3 threadIdx, blockIdx;
static dim3 gridDim, blockDim;
static std::barrier<> *block_barrier;

template <class... Types, size_t... Places>
void call(void (*kernel)(Types...), void **arguments, std::index_sequence<Places...>)
{
    kernel(*static_cast<Types *>(arguments[Places])...);
}

template <class... Types> void run(void (*kernel)(Types...), dim3 *shapes, void **arguments)
{
    gridDim = shapes[0], blockDim = shapes[1];
    const unsigned count = blockDim.x * blockDim.y * blockDim.z;
    const unsigned across = min(gridDim.x, 4u), down = min(gridDim.y, 16u);
    for (unsigned number = 0; number < across * down; number++) {
        const dim3 block{number % across, number / across, 0};
        std::barrier<> barrier(count);
        block_barrier = &barrier;
        std::vector<std::jthread> threads;
        for (unsigned id = 0; id < count; id++)
            threads.emplace_back([=] {
                blockIdx = block;
                threadIdx = {id % blockDim.x, id / blockDim.x % blockDim.y, id / blockDim.x / blockDim.y};
                call(kernel, arguments, std::index_sequence_for<Types...>{});
            });
    }
}
