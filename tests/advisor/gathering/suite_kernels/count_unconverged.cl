// How many cells of an iterative solver still change.
__kernel void count_unconverged(__global const float *before, __global const float *after, __global int *changed,
                                int n)
{
    const int i = get_global_id(0);
    if (i >= n) return;
    if (fabs(after[i] - before[i]) > 1e-3f)
        atomic_inc(changed);
}
