// The moments from which a mask's centre follows.
__kernel void centroid(__global const uchar *mask, __global uint *moments, int width, int height)
{
    const int x = get_global_id(0), y = get_global_id(1);
    if (x < width && y < height && mask[y * width + x]) {
        atomic_inc(&moments[0]);
        atomic_add(&moments[1], x);
        atomic_add(&moments[2], y);
    }
}
