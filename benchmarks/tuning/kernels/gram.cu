// The features' second moments: X^T X / samples.
__global__ void gram(const float *__restrict__ X, float *__restrict__ G, int samples, int features)
{
    int a = threadIdx.x + blockIdx.x * blockDim.x;
    int b = threadIdx.y + blockIdx.y * blockDim.y;
    if (a < features && b < features) {
        float s = 0.f;
        for (int r = 0; r < samples; r++)
            s += X[r * features + a] * X[r * features + b];
        G[b * features + a] = s / samples;
    }
}
