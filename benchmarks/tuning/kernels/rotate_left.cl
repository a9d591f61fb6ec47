// Turns an image of packed pixels by 90 degrees. The launch is over the result, which is height x width.
__kernel void rotate_left(__global const uint *src, __global uint *dst, int width, int height)
{
    const int x = get_global_id(0);
    const int y = get_global_id(1);
    if (x >= height || y >= width) return;
    dst[y * height + x] = src[x * width + (width - 1 - y)];
}
