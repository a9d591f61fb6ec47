// A kernel whose registers, local memory and work are known, for profile_check.py. It reads as OpenCL and as CUDA.
//
// VALUES floats stay in registers all along, and LOCAL_FLOATS lie in local memory. Each of `steps` steps waits for a
// load (WORK 0), is arithmetic (1), or streams from memory (2). Every `every`-th group takes `more` steps besides.

#ifdef __CUDACC__
#define KERNEL __global__
#define GLOBAL
#define LOCAL __shared__
#define BARRIER __syncthreads()
#define GROUP blockIdx.x
#define ITEM threadIdx.x
#define ITEMS blockDim.x
#else
#define KERNEL __kernel
#define GLOBAL __global
#define LOCAL __local
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define GROUP get_group_id(0)
#define ITEM get_local_id(0)
#define ITEMS get_local_size(0)
#endif

KERNEL void known(
    GLOBAL volatile const int *table, GLOBAL const float *in, GLOBAL float *out, int steps, int every, int more)
{
    int x = GROUP * ITEMS + ITEM, count = steps + (GROUP % every == 0 ? more : 0);
    // Volatile loads cannot be put off until after the loop.
    float values[VALUES];
#pragma unroll
    for (int j = 0; j < VALUES; j++) values[j] = table[(x + 32 * j) & 65535];
#if LOCAL_FLOATS
    LOCAL float tile[LOCAL_FLOATS];
    for (int j = ITEM; j < LOCAL_FLOATS; j += ITEMS) tile[j] = j;
#endif

    float sum = 0.3f;
#if WORK == 0
    int at = x / 32 * 8;
#pragma unroll 1
    for (int i = 0; i < count; i++) at = (at + 8 * table[at & 65535] + 4104) & 65535;
    sum = at / 65536.0f;
#elif WORK == 1
    sum = in[x] / 4;
    for (int i = 0; i < count; i++) sum = sum * sum + 0.1f;
#else
    for (int i = 0; i < steps; i++) sum += in[(GROUP * steps + i) * ITEMS + ITEM];
    sum = 1 / sum;
#endif

    // The warps end together. One that ended early would free its slot for another group.
    BARRIER;
    float result = 0;
#pragma unroll
    for (int j = 0; j < VALUES; j++) result = result * sum + values[j] * sum;
#if LOCAL_FLOATS
    result += tile[(x * 7) % LOCAL_FLOATS];
#endif
    out[x] = result;
}
