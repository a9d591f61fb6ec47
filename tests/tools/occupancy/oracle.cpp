// Reads configurations, one a line, and prints what NVIDIA's cuda_occupancy.h says of each.
#include <cstdio>

#include <cuda_occupancy.h>

int main() {
    cudaOccDeviceProp device;
    cudaOccFuncAttributes kernel;
    cudaOccDeviceState state;
    int group;
    size_t local_bytes;
    while (scanf("%d %d %d %zu %zu %d %d %zu %d", &device.computeMajor, &device.computeMinor,
                 &device.maxThreadsPerMultiprocessor, &device.sharedMemPerMultiprocessor,
                 &device.reservedSharedMemPerBlock, &group, &kernel.numRegs, &local_bytes,
                 &kernel.numBlockBarriers) == 9) {
        device.maxThreadsPerBlock = kernel.maxThreadsPerBlock = 1024;
        device.regsPerBlock = device.regsPerMultiprocessor = 65536;
        device.warpSize = 32;
        device.numSms = 1;
        device.sharedMemPerBlock = 49152;
        device.sharedMemPerBlockOptin = device.sharedMemPerMultiprocessor - device.reservedSharedMemPerBlock;
        kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
        kernel.maxDynamicSharedSizeBytes = local_bytes;
        cudaOccResult result;
        if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, group, local_bytes))
            return 1;
        printf("%d %u\n", result.activeBlocksPerMultiprocessor, result.limitingFactors);
    }
}
