// The device's side of cub.py, which writes members.inc: the sum kernels, and `members`, a table of them.
// Each exported function returns null, or what went wrong.

#include <cub/device/device_reduce.cuh>

#include "members.inc"

#define CHECK(call) if (const cudaError_t status = (call)) return cudaGetErrorString(status)

enum { CUB = -1, COPY = -2 };
static const size_t EVICTING_VECTORS = (size_t)1 << 24;  // 256 MiB, several times any L2

static int *values, *copied;
static uint4 *other;
static unsigned *total;
static unsigned long long elements, *state;
static void *scratch;
static size_t scratch_bytes;
static cudaEvent_t start, stop;

// Reads, so that the cache is left with nothing to write back.
__global__ void evict(const uint4 *from, unsigned *never)
{
    const uint4 got = from[blockIdx.x * 256ull + threadIdx.x];
    if (got.x + got.y + got.z + got.w == 1) *never = 0;
}

// Keeps the device busy while the host queues, or the events would time the host too. It also spoils the total.
__global__ void wait_and_poison(unsigned *total, long long cycles)
{
    for (const long long begun = clock64(); clock64() - begun < cycles;) {}
    *total = 0xBAD;
}

extern "C" const char *set_up(const int *host, unsigned long long count, char *name, int *facts)
{
    cudaDeviceProp device;
    CHECK(cudaGetDeviceProperties(&device, 0));
    memcpy(name, device.name, sizeof device.name);
    facts[0] = device.multiProcessorCount;
    CHECK(cudaDeviceGetAttribute(facts + 1, cudaDevAttrMemoryClockRate, 0));
    CHECK(cudaDeviceGetAttribute(facts + 2, cudaDevAttrGlobalMemoryBusWidth, 0));
    facts[3] = CUB_VERSION;
    elements = count;
    CHECK(cudaMalloc(&values, 4 * count));
    CHECK(cudaMalloc(&copied, 4 * count));
    CHECK(cudaMalloc(&other, 16 * EVICTING_VECTORS));
    CHECK(cudaMalloc(&total, 4));
    CHECK(cudaMalloc(&state, 8));
    CHECK(cudaMemcpy(values, host, 4 * count, cudaMemcpyHostToDevice));
    CHECK(cudaMemset(other, 0, 16 * EVICTING_VECTORS));
    CHECK(cudaMemset(state, 0, 8));
    CHECK(cub::DeviceReduce::Sum(nullptr, scratch_bytes, values, (int *)total, (int)count));
    CHECK(cudaMalloc(&scratch, scratch_bytes));
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&stop));
    return nullptr;
}

static cudaError_t enqueue(int which, int groups, int group, int is_counted)
{
    if (which == CUB) return cub::DeviceReduce::Sum(scratch, scratch_bytes, values, (int *)total, (int)elements);
    if (which == COPY) return cudaMemcpyAsync(copied, values, 4 * elements, cudaMemcpyDeviceToDevice);
    if (const cudaError_t status = is_counted ? cudaSuccess : cudaMemsetAsync(total, 0, 4)) return status;
    void *arguments[] = {&values, &elements, &total, &state};
    return cudaLaunchKernel(members[which], dim3(groups), dim3(group), arguments, 0, 0);
}

// The time of one of `runs` in a row, from a cache that holds none of the values.
extern "C" const char *sample(int which, int groups, int group, int is_counted, int runs, double *time_us, unsigned *sum)
{
    evict<<<EVICTING_VECTORS / 256, 256>>>(other, total);
    wait_and_poison<<<1, 1>>>(total, 200000);
    CHECK(cudaGetLastError());
    CHECK(cudaEventRecord(start));
    for (int run = 0; run < runs; run++) { CHECK(enqueue(which, groups, group, is_counted)); }
    CHECK(cudaEventRecord(stop));
    CHECK(cudaEventSynchronize(stop));
    float time_ms;
    CHECK(cudaEventElapsedTime(&time_ms, start, stop));
    *time_us = 1000.0 * time_ms / runs;
    CHECK(cudaMemcpy(sum, total, 4, cudaMemcpyDeviceToHost));
    return nullptr;
}
