// The bytes in all packets of a capture.
__global__ void total_bytes(const unsigned short *lengths, unsigned long long *total, int n)
{
    const int packet = blockIdx.x * blockDim.x + threadIdx.x;
    if (packet < n)
        atomicAdd(total, lengths[packet]);
}
