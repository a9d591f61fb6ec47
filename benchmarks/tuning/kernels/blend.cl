// Mixes two 8-bit images. Alpha is from 0 to 256.
__kernel void blend(__global const uchar *front, __global const uchar *back, __global uchar *mixed, int alpha, int count)
{
    size_t i = get_global_id(0);
    if (i >= count) return;
    mixed[i] = (uchar)((front[i] * alpha + back[i] * (256 - alpha)) >> 8);
}
