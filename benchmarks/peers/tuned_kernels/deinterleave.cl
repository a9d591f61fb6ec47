// tune: PITCH=8,9,12 VECTOR=0,1
KERNEL deinterleave(__global const float *frames, __global float *planes, int count)
{
    __local float tile[GX][PITCH] ALIGNED;
#if VECTOR
    float4 held[2];
    LOAD(held, 2 * GX, ((__global const float4 *)frames)[min(2 * X0 + e, 2 * count - 1)])
    UNROLLED (int n = 0; n < 2; n++) {
        __local float *place = &tile[(LX + n * GX) / 2][LX % 2 * 4];
        place[0] = held[n].x, place[1] = held[n].y, place[2] = held[n].z, place[3] = held[n].w;
    }
#else
    FILL_FLAT(float, tile, GX, 8, frames[min(8 * X0 + (int)e, 8 * count - 1)])
#endif
    SYNC;
    int frame = X0 + LX;
    if (frame < count)
        UNROLLED (int channel = 0; channel < 8; channel++)
            planes[channel * count + frame] = tile[LX][channel];
}
