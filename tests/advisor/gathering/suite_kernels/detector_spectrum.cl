// The pulse heights of a detector's events, in 4096 channels.
__kernel void detector_spectrum(__global const ushort *heights, __global uint *spectrum, int n)
{
    for (int event = get_global_id(0); event < n; event += get_global_size(0))
        atomic_inc(&spectrum[heights[event] >> 4]);
}
