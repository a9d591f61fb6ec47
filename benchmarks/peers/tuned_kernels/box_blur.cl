// tune: PITCH=20,21,48 FILL=0,1 INTERIOR=0,1
KERNEL box_blur(__global const float *src, __global float *dst, int width, int height)
{
    __local float tile[GY + 4][PITCH] ALIGNED;
    if (INTERIOR && X0 >= 2 && Y0 >= 2 && X0 + GX + 2 <= width && Y0 + GY + 2 <= height) {
        __global const float *corner = src + (Y0 - 2) * width + X0 - 2;
        FILL_TILE(float, tile, GY + 4, GX + 4, corner[r * width + c])
    } else {
        FILL_TILE(float, tile, GY + 4, GX + 4,
                  src[clamp(Y0 + r - 2, 0, height - 1) * width + clamp(X0 + c - 2, 0, width - 1)])
    }
    SYNC;
    int x = X0 + LX, y = Y0 + LY;
    if (x >= width || y >= height)
        return;
    float sum = 0.0f;
    UNROLLED (int dy = 0; dy < 5; dy++)
        UNROLLED (int dx = 0; dx < 5; dx++)
            sum += tile[LY + dy][LX + dx];
    dst[y * width + x] = sum / 25;
}
