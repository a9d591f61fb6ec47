// The ink in each row of a scanned page, from which its lines of text are found.
__kernel void row_profile(__global const uchar *page, __global uint *ink, int width, int height)
{
    const int x = get_global_id(0), y = get_global_id(1);
    if (x < width && y < height)
        atomic_add(&ink[y], 255 - page[y * width + x]);
}
