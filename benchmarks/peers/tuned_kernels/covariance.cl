// tune: CHUNK=16,32,64 TURNED=0,1,2 AHEAD=0,1
// TURNED counts the tiles that are stored day-fastest, which lets the compiler widen their loads.
KERNEL covariance(__global const float *returns, __global const float *mean, __global float *cov, int assets, int days)
{
#if TURNED > 0
    __local float of_i[GY][CHUNK + 4] ALIGNED;
#define OF_I(t, a) of_i[a][t]
#else
    __local float of_i[CHUNK][GY] ALIGNED;
#define OF_I(t, a) of_i[t][a]
#endif
#if TURNED > 1
    __local float of_j[GX][CHUNK + 4] ALIGNED;
#define OF_J(t, a) of_j[a][t]
#else
    __local float of_j[CHUNK][GX] ALIGNED;
#define OF_J(t, a) of_j[t][a]
#endif
    int j = X0 + LX, i = Y0 + LY, whole = days - days % CHUNK;
    float mi = mean[min(i, assets - 1)], mj = mean[min(j, assets - 1)], s = 0.0f;
    float held_i[ROUNDS(CHUNK * GY, ITEMS)], held_j[ROUNDS(CHUNK * GX, ITEMS)];
#define FETCH(from)                                                                                                 \
    LOAD(held_i, CHUNK * GY, returns[((from) + (uint)e / GY) * assets + min(Y0 + (int)((uint)e % GY), assets - 1)]) \
    LOAD(held_j, CHUNK * GX, returns[((from) + (uint)e / GX) * assets + min(X0 + (int)((uint)e % GX), assets - 1)])
    if (AHEAD && whole > 0) { FETCH(0) }
    for (int t0 = 0; t0 < whole; t0 += CHUNK) {
        if (!AHEAD) { FETCH(t0) }
        STORE(held_i, CHUNK * GY, OF_I((uint)e / GY, (uint)e % GY))
        STORE(held_j, CHUNK * GX, OF_J((uint)e / GX, (uint)e % GX))
        SYNC;
        if (AHEAD && t0 + CHUNK < whole) { FETCH(t0 + CHUNK) }
        UNROLLED (int t = 0; t < CHUNK; t++)
            s += (OF_I(t, LY) - mi) * (OF_J(t, LX) - mj);
        SYNC;
    }
    if (i < assets && j < assets) {
        for (int t = whole; t < days; t++)
            s += (returns[t * assets + i] - mi) * (returns[t * assets + j] - mj);
        cov[i * assets + j] = s / (days - 1);
    }
}
