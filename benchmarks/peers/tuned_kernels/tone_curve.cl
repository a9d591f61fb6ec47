// tune: CELL=uchar,uint WORDS=0,1 EARLY=0,1
// EARLY loads the pixel before the barrier, so that its latency overlaps the fill's.
KERNEL tone_curve(__global const uchar4 *pixels, __global const uchar *curve, __global uchar4 *mapped, uint count)
{
    __local CELL tile[256] ALIGNED;
    uint i = X0 + LX;
    uchar4 p;
    if (EARLY)
        p = pixels[min(i, count - 1)];
    if (WORDS && sizeof(CELL) == 1) {
        if (LX < 64)
            ((__local uint *)tile)[LX] = ((__global const uint *)curve)[LX];
    } else
        for (int e = LX; e < 256; e += GX)
            tile[e] = curve[e];
    SYNC;
    if (i < count) {
        if (!EARLY)
            p = pixels[i];
        mapped[i] = (uchar4)((uchar)tile[p.x], (uchar)tile[p.y], (uchar)tile[p.z], p.w);
    }
}
