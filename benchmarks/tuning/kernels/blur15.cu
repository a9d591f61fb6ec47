constexpr int R = 7;

__device__ inline int clampi(int v, int lo, int hi) { return max(lo, min(v, hi)); }

// A box blur that repeats the image's edge.
__global__ void blur15(const float *__restrict__ in, float *__restrict__ out, int width, int height)
{
    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    const int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height) {
        float sum = 0.0f;
        for (int j = -R; j <= R; ++j)
            for (int i = -R; i <= R; ++i)
                sum += in[clampi(y + j, 0, height - 1) * width + clampi(x + i, 0, width - 1)];
        out[y * width + x] = sum / ((2 * R + 1) * (2 * R + 1));
    }
}
