// Gradient directions in 36 bins, weighted by magnitude in fixed point.
__kernel void orientations(__global const float2 *gradient, __global uint *rose, int n)
{
    const int i = get_global_id(0);
    if (i < n) {
        const float2 g = gradient[i];
        const uint bin = (uint)((atan2(g.y, g.x) + M_PI_F) * (18.0f / M_PI_F)) % 36;
        atomic_add(&rose[bin], (uint)(length(g) * 16.0f));
    }
}
