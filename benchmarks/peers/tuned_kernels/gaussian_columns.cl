// tune: PITCH=16,17,48 FILL=0,1 TURNED=0,1
// TURNED stores the columns as rows, so that a work-item's window is contiguous.
KERNEL gaussian_columns(__global const float *src, __global float *dst, __constant float *taps, int width, int height)
{
    int x = X0 + LX, y = Y0 + LY;
#if TURNED
    __local float tile[GX][GY + 18 + PITCH % 2] ALIGNED;
    float held[ROUNDS(GY + 16, GY)][1];
    OVER_TILE(GY + 16, GX, held[j_][0] = (uint)(Y0 + r - 8) < height && x < width ? src[(Y0 + r - 8) * width + x] : 0)
    OVER_TILE(GY + 16, GX, tile[c][r] = held[j_][0])
#define PIXEL(k) tile[LX][LY + k]
#else
    __local float tile[GY + 16][PITCH] ALIGNED;
    FILL_TILE(float, tile, GY + 16, GX,
              (uint)(Y0 + r - 8) < height && X0 + c < width ? src[(Y0 + r - 8) * width + X0 + c] : 0.0f)
#define PIXEL(k) tile[LY + k][LX]
#endif
    SYNC;
    if (x < width && y < height) {
        float sum = 0.0f;
        UNROLLED (int k = 0; k < 17; k++)
            sum += taps[k] * PIXEL(k);
        dst[y * width + x] = sum;
    }
}
