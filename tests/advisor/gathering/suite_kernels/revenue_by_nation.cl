// SELECT nation, sum(price * quantity) WHERE day < 1000 GROUP BY nation.
// aristotle: bins=25
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

__kernel void revenue_by_nation(__global const int *nation, __global const int *day, __global const uint *cents,
                                __global const uchar *quantity, __global ulong *revenue, int n)
{
    for (int row = get_global_id(0); row < n; row += get_global_size(0))
        if (day[row] < 1000)
            atom_add(&revenue[nation[row]], (ulong)cents[row] * quantity[row]);
}
