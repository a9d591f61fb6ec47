__constant float binomial[5] = {0.0625f, 0.25f, 0.375f, 0.25f, 0.0625f};

// The next level of a Gaussian pyramid.
__kernel void pyramid(__global const float *src, int srcW, int srcH, __global float *dst, int dstW, int dstH)
{
    const int x = get_global_id(0), y = get_global_id(1);
    if (x >= dstW || y >= dstH) return;

    float sum = 0.0f;
    for (int j = 0; j < 5; j++) {
        const int row = clamp(2 * y + j - 2, 0, srcH - 1);
        for (int i = 0; i < 5; i++)
            sum += binomial[j] * binomial[i] * src[row * srcW + clamp(2 * x + i - 2, 0, srcW - 1)];
    }
    dst[y * dstW + x] = sum;
}
