// The bits that differ between what was sent and what was received.
__kernel void bit_errors(__global const uint *sent, __global const uint *received, __global uint *errors, int n)
{
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        atomic_add(errors, popcount(sent[i] ^ received[i]));
}
