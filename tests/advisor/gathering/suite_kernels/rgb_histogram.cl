// One histogram for each colour channel, side by side.
__kernel void rgb_histogram(__global const uchar4 *pixels, __global uint *histogram, int n)
{
    for (int i = get_global_id(0); i < n; i += get_global_size(0)) {
        const uchar4 p = pixels[i];
        atomic_inc(histogram + p.x);
        atomic_inc(histogram + 256 + p.y);
        atomic_inc(histogram + 512 + p.z);
    }
}
