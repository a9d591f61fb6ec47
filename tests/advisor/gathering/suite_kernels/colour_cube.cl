// The 8 x 8 x 8 colour cube from which a palette is chosen.
__kernel void colour_cube(__global const uchar *rgb, __global uint *cube, int n)
{
    const int i = get_global_id(0);
    if (i >= n) return;
    const uint r = rgb[3 * i], g = rgb[3 * i + 1], b = rgb[3 * i + 2];
    atomic_inc(&cube[(r >> 5) * 64 + (g >> 5) * 8 + (b >> 5)]);
}
