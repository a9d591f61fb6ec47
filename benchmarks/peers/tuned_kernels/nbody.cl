// tune: CHUNK=256,512,1024 UNROLL=8,32 AHEAD=0,1
#define PULL(body)                                      \
    {                                                   \
        float4 other = body;                            \
        float3 r = other.xyz - me.xyz;                  \
        float inverse = rsqrt(dot(r, r) + 0.01f);       \
        a += other.w * inverse * inverse * inverse * r; \
    }

KERNEL nbody(__global const float4 *bodies, __global float4 *acceleration, int n)
{
    __local float4 tile[CHUNK];
    int i = X0 + LX, whole = n - n % CHUNK;
    float4 me = bodies[min(i, n - 1)], held[ROUNDS(CHUNK, ITEMS)];
    float3 a = (float3)(0.0f);
    if (AHEAD && whole > 0) { LOAD(held, CHUNK, bodies[e]) }
    for (int j0 = 0; j0 < whole; j0 += CHUNK) {
        if (!AHEAD) { LOAD(held, CHUNK, bodies[j0 + e]) }
        STORE(held, CHUNK, tile[e])
        SYNC;
        if (AHEAD && j0 + CHUNK < whole) { LOAD(held, CHUNK, bodies[j0 + CHUNK + e]) }
        _Pragma("unroll 1") for (int j = 0; j < CHUNK; j += UNROLL)
            UNROLLED (int u = 0; u < UNROLL; u++)
                PULL(tile[j + u])
        SYNC;
    }
    for (int j = whole; j < n; j++)
        PULL(bodies[j])
    if (i < n)
        acceleration[i] = (float4)(a, 0.0f);
}
