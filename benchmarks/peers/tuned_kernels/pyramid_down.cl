// tune: PITCH=34,35,40,48 FILL=0,1 PAIRS=0,1
KERNEL pyramid_down(__global const float *large, __global float *small, int width, int height)
{
    const float weight[4] = {0.125f, 0.375f, 0.375f, 0.125f};
    __local float tile[2 * GY + 2][PITCH] ALIGNED;
    FILL_TILE(float, tile, 2 * GY + 2, 2 * GX + 2,
              large[clamp(2 * Y0 + r - 1, 0, 2 * height - 1) * 2 * width + clamp(2 * X0 + c - 1, 0, 2 * width - 1)])
    SYNC;
    int x = X0 + LX, y = Y0 + LY;
    if (x >= width || y >= height)
        return;
    float sum = 0.0f;
    UNROLLED (int j = 0; j < 4; j++) {
        __local const float *line = &tile[2 * LY + j][2 * LX];
#if PAIRS && PITCH % 2 == 0
        float2 a = ((__local const float2 *)line)[0], b = ((__local const float2 *)line)[1];
        float pixel[4] = {a.x, a.y, b.x, b.y};
#else
        float pixel[4] = {line[0], line[1], line[2], line[3]};
#endif
        UNROLLED (int i = 0; i < 4; i++)
            sum += weight[j] * weight[i] * pixel[i];
    }
    small[y * width + x] = sum;
}
