// The first pass of a radix sort: how many keys have each digit.
__kernel void radix_counts(__global const uint *keys, __global uint *digits, int n, int each)
{
    const int first = get_group_id(0) * get_local_size(0) * each + get_local_id(0);
    for (int k = 0; k < each; k++) {
        const int i = first + k * get_local_size(0);
        if (i < n)
            atomic_inc(&digits[(keys[i] >> 8) & 31]);
    }
}
