#include <float.h>

// 3x3 pooling with stride 2 and padding 1, for each plane of a batch.
__global__ void max_pool(const float *input, float *output, int planes, int inH, int inW, int outH, int outW)
{
    int ox = blockIdx.x * blockDim.x + threadIdx.x;
    int oy = blockIdx.y * blockDim.y + threadIdx.y;
    int p = blockIdx.z * blockDim.z + threadIdx.z;
    if (ox >= outW || oy >= outH || p >= planes) return;

    float best = -FLT_MAX;
    for (int ky = 0; ky < 3; ky++) {
        for (int kx = 0; kx < 3; kx++) {
            int iy = 2 * oy - 1 + ky, ix = 2 * ox - 1 + kx;
            if (iy >= 0 && iy < inH && ix >= 0 && ix < inW)
                best = fmaxf(best, input[(p * inH + iy) * inW + ix]);
        }
    }
    output[(p * outH + oy) * outW + ox] = best;
}
