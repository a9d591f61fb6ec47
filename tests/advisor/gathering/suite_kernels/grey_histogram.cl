// The grey levels of an 8-bit image.
__kernel void grey_histogram(__global const uchar *image, __global uint *levels, int width, int height)
{
    const int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;
    atomic_inc(&levels[image[y * width + x]]);
}
