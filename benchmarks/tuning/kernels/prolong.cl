// Bilinear interpolation from a multigrid's coarse level to its fine one.
__kernel void prolong(__global const float *coarse, __global float *fine, int coarseN, int fineN)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= fineN || y >= fineN) return;

    int x0 = x / 2, x1 = (x + 1) / 2;
    int y0 = y / 2, y1 = (y + 1) / 2;
    fine[y * fineN + x] = 0.25f * (coarse[y0 * coarseN + x0] + coarse[y0 * coarseN + x1] +
                                   coarse[y1 * coarseN + x0] + coarse[y1 * coarseN + x1]);
}
