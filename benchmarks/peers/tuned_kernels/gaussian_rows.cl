// tune: PITCH=32,33,48 FILL=0,1
KERNEL gaussian_rows(__global const float *src, __global float *dst, __constant float *taps, int width, int height)
{
    __local float tile[GY][PITCH] ALIGNED;
    FILL_TILE(float, tile, GY, GX + 16, src[min(Y0 + r, height - 1) * width + clamp(X0 + c - 8, 0, width - 1)])
    SYNC;
    int x = X0 + LX, y = Y0 + LY;
    if (x >= width || y >= height)
        return;
    float sum = 0.0f;
    UNROLLED (int k = 0; k < 17; k++)
        sum += taps[k] * tile[LY][LX + k];
    dst[y * width + x] = sum;
}
