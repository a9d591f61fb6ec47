// tune: CHUNK=16,32 PAD=1,4 AHEAD=0,1 BOTH=0,1
// AHEAD loads the next chunk during the sums. BOTH stages x too.
KERNEL gemv(__global const float *A, __global const float *x, __global float *y, int rows, int cols)
{
    __local float tile[GX][CHUNK + PAD] ALIGNED;
    __local float xs[CHUNK] ALIGNED;
    float held[CHUNK], held_x[1], sum = 0.0f;
    int r = X0 + LX, whole = cols - cols % CHUNK;
#define FETCH(from)                                                                                         \
    LOAD(held, GX * CHUNK, A[min(X0 + (int)((uint)e / CHUNK), rows - 1) * cols + (from) + (uint)e % CHUNK]) \
    if (BOTH) { LOAD(held_x, CHUNK, x[(from) + e]) }
    if (AHEAD && whole > 0) { FETCH(0) }
    for (int c0 = 0; c0 < whole; c0 += CHUNK) {
        if (!AHEAD) { FETCH(c0) }
        STORE(held, GX * CHUNK, tile[(uint)e / CHUNK][(uint)e % CHUNK])
        if (BOTH) { STORE(held_x, CHUNK, xs[e]) }
        SYNC;
        if (AHEAD && c0 + CHUNK < whole) { FETCH(c0 + CHUNK) }
        UNROLLED (int c = 0; c < CHUNK; c++)
            sum += tile[LX][c] * (BOTH ? xs[c] : x[c0 + c]);
        SYNC;
    }
    if (r < rows) {
        for (int c = whole; c < cols; c++)
            sum += A[r * cols + c] * x[c];
        y[r] = sum;
    }
}
