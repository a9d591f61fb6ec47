// The total of each column of a table.
__kernel void column_totals(__global const int *table, __global int *totals, int width, int height)
{
    const int column = get_global_id(0), row = get_global_id(1);
    if (column >= width || row >= height) return;
    atomic_add(&totals[column], table[row * width + column]);
}
