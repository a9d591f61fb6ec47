int voxel(int x, int y, int z, int sx, int sy) { return (z * sy + y) * sx + x; }

// The brightest of each voxel's 27 neighbours.
__kernel void dilate3d(__global const float *volume, __global float *result, int sx, int sy, int sz)
{
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    if (x >= sx || y >= sy || z >= sz) return;

    float best = -INFINITY;
    for (int c = -1; c <= 1; c++)
        for (int b = -1; b <= 1; b++)
            for (int a = -1; a <= 1; a++) {
                int at = voxel(clamp(x + a, 0, sx - 1), clamp(y + b, 0, sy - 1), clamp(z + c, 0, sz - 1), sx, sy);
                best = fmax(best, volume[at]);
            }
    result[voxel(x, y, z, sx, sy)] = best;
}
