// The activations that a ReLU lets through.
__global__ void count_positive(const float *activations, int *positive, int n)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x)
        if (activations[i] > 0.0f)
            atomicAdd(positive, 1);
}
