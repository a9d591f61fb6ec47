// tune: PITCH=16,17,18,20 FILL=0,1
KERNEL transpose(__global const float *in, __global float *out, int width, int height)
{
    __local float tile[GX][PITCH] ALIGNED;
    FILL_TILE(float, tile, GX, GY, X0 + r < height && Y0 + c < width ? in[(X0 + r) * width + Y0 + c] : 0.0f)
    SYNC;
    int x = X0 + LX, y = Y0 + LY;
    if (x < height && y < width)
        out[y * height + x] = tile[LX][LY];
}
