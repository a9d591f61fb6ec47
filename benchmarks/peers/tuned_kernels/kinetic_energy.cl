// tune: PITCH=7,8,9 VECTOR=0,1
KERNEL kinetic_energy(__global const float *particles, __global float *energy, int n, float gravity)
{
#if VECTOR
    // A record of seven words has no bank conflicts as it is, so whole groups copy it in vectors.
    __local float tile[GX][7] ALIGNED;
    if (X0 + GX <= n) {
        float4 held[ROUNDS(7 * GX / 4, ITEMS)];
        LOAD(held, 7 * GX / 4, ((__global const float4 *)particles)[X0 / 4 * 7 + e])
        STORE(held, 7 * GX / 4, ((__local float4 *)tile)[e])
    } else
        FILL_FLAT(float, tile, GX, 7, particles[min(7 * X0 + (int)e, 7 * n - 1)])
#else
    __local float tile[GX][PITCH] ALIGNED;
    FILL_FLAT(float, tile, GX, 7, particles[min(7 * X0 + (int)e, 7 * n - 1)])
#endif
    SYNC;
    __local const float *p = tile[LX];
    float v2 = p[3] * p[3] + p[4] * p[4] + p[5] * p[5];
    if (X0 + LX < n)
        energy[X0 + LX] = p[6] * (0.5f * v2 + gravity * p[2]);
}
