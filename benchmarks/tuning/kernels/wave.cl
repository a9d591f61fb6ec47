#define HALO 4

__constant float coeff[HALO + 1] = {-2.8472222f, 1.6f, -0.2f, 0.0253968f, -0.0017857f};

// The acoustic wave equation, eighth order in space. The new field replaces the previous one.
__kernel void wave(__global const float *cur, __global float *prev, __global const float *vel2, int nx, int nz)
{
    int ix = get_global_id(0);
    int iz = get_global_id(1);
    if (ix < HALO || ix >= nx - HALO || iz < HALO || iz >= nz - HALO)
        return;

    int at = iz * nx + ix;
    float lap = 2.0f * coeff[0] * cur[at];
    for (int r = 1; r <= HALO; r++)
        lap += coeff[r] * (cur[at - r] + cur[at + r] + cur[at - r * nx] + cur[at + r * nx]);
    prev[at] = 2.0f * cur[at] - prev[at] + vel2[at] * lap;
}
