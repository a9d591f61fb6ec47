// tune: COPIES=1,4,8,16 UNROLL=1,8,16
// Copies of the table lie on different banks, so that fewer work-items of a warp collide.
KERNEL crc32(__global const uchar *packets, __global const uint *table, __global uint *checksums, uint count,
             uint length)
{
    __local uint tile[256][COPIES] ALIGNED;
    FILL_FLAT(uint, tile, 256, COPIES, table[r])
    SYNC;
    uint id = X0 + LX, copy = LX % COPIES, crc = 0xFFFFFFFFu, j = 0;
    if (id >= count)
        return;
#if UNROLL > 1
    for (; j + UNROLL <= length; j += UNROLL) {
        uchar bytes[UNROLL];
        UNROLLED (int u = 0; u < UNROLL; u++)
            bytes[u] = packets[(j + u) * count + id];
        UNROLLED (int u = 0; u < UNROLL; u++)
            crc = tile[(crc ^ bytes[u]) & 0xFF][copy] ^ (crc >> 8);
    }
#endif
    for (; j < length; j++)
        crc = tile[(crc ^ packets[j * count + id]) & 0xFF][copy] ^ (crc >> 8);
    checksums[id] = ~crc;
}
