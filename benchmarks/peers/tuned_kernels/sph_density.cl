// tune: CHUNK=256,512,1024 UNROLL=8,32 AHEAD=0,1
#define ADD(ox, oy, oz)                                     \
    {                                                       \
        float dx = ox - x, dy = oy - y, dz = oz - z;        \
        float gap = h2 - (dx * dx + dy * dy + dz * dz);     \
        if (gap > 0.0f)                                     \
            rho += gap * gap * gap;                         \
    }
#define FETCH(from) LOAD(hx, CHUNK, px[from + e]) LOAD(hy, CHUNK, py[from + e]) LOAD(hz, CHUNK, pz[from + e])

KERNEL sph_density(__global const float *px, __global const float *py, __global const float *pz,
                   __global float *density, int count, float h2)
{
    __local float tx[CHUNK] ALIGNED, ty[CHUNK] ALIGNED, tz[CHUNK] ALIGNED;
    int i = X0 + LX, own = min(i, count - 1), whole = count - count % CHUNK;
    float x = px[own], y = py[own], z = pz[own], rho = 0.0f;
    float hx[ROUNDS(CHUNK, ITEMS)], hy[ROUNDS(CHUNK, ITEMS)], hz[ROUNDS(CHUNK, ITEMS)];
    if (AHEAD && whole > 0) { FETCH(0) }
    for (int j0 = 0; j0 < whole; j0 += CHUNK) {
        if (!AHEAD) { FETCH(j0) }
        STORE(hx, CHUNK, tx[e]) STORE(hy, CHUNK, ty[e]) STORE(hz, CHUNK, tz[e])
        SYNC;
        if (AHEAD && j0 + CHUNK < whole) { FETCH(j0 + CHUNK) }
        _Pragma("unroll 1") for (int j = 0; j < CHUNK; j += UNROLL)
            UNROLLED (int u = 0; u < UNROLL; u++)
                ADD(tx[j + u], ty[j + u], tz[j + u])
        SYNC;
    }
    for (int j = whole; j < count; j++)
        ADD(px[j], py[j], pz[j])
    if (i < count)
        density[i] = rho;
}
