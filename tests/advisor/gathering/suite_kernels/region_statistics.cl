// The area and the total brightness of each labelled region.
// aristotle: bins=200
__kernel void region_statistics(__global const int *labels, __global const ushort *brightness, __global int *area,
                                __global int *total, int n)
{
    for (int i = get_global_id(0); i < n; i += get_global_size(0)) {
        const int label = labels[i];
        atomic_inc(&area[label]);
        atomic_add(&total[label], brightness[i]);
    }
}
