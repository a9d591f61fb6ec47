#define KERNEL_RADIUS 8

__constant__ float c_weights[2 * KERNEL_RADIUS + 1];

// The first pass of a separable filter. The pitch is in elements.
__global__ void gauss_rows(float *dst, const float *src, int w, int h, int pitch)
{
    const int x = blockDim.x * blockIdx.x + threadIdx.x;
    const int y = blockDim.y * blockIdx.y + threadIdx.y;
    if (x >= w || y >= h) return;

    const float *line = src + y * pitch;
    float sum = 0;
#pragma unroll
    for (int k = -KERNEL_RADIUS; k <= KERNEL_RADIUS; k++) {
        int s = x + k;
        if (s < 0) s = 0;
        if (s > w - 1) s = w - 1;
        sum += line[s] * c_weights[KERNEL_RADIUS + k];
    }
    dst[y * pitch + x] = sum;
}
