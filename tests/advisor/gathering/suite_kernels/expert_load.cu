// The tokens that a router sends to each expert.
// aristotle: bins=64
__global__ void expert_load(const int *__restrict__ expert, int *__restrict__ load, int n)
{
    const int token = blockIdx.x * blockDim.x + threadIdx.x;
    if (token >= n) return;
    atomicAdd(load + expert[token], 1);
}
