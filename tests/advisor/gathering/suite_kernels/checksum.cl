// The sum of a buffer's words, each weighted by its place.
__kernel void checksum(__global const uint *words, __global uint *sum, int n)
{
    const int i = get_global_id(0);
    if (i < n)
        atomic_add(sum, words[i] * (i % 251 + 1));
}
