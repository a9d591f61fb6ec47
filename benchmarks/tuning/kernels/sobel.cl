#define P(dx, dy) src[(y + (dy)) * w + x + (dx)]

// The gradient's size in an 8-bit image. The border is not written.
__kernel void sobel(__global const uchar *src, __global uchar *dst, int w, int h)
{
    int x = get_global_id(0);
    int y = get_global_id(1);
    if (x < 1 || y < 1 || x >= w - 1 || y >= h - 1) return;

    int gx = P(1, -1) + 2 * P(1, 0) + P(1, 1) - P(-1, -1) - 2 * P(-1, 0) - P(-1, 1);
    int gy = P(-1, 1) + 2 * P(0, 1) + P(1, 1) - P(-1, -1) - 2 * P(0, -1) - P(1, -1);
    dst[y * w + x] = convert_uchar_sat(abs(gx) + abs(gy));
}
