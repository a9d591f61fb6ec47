// The lags from each spike to those of a reference train, folded over the stimulus's period.
__kernel void correlogram(__global const uint *spikes, __global const uint *reference, __global uint *lags, int n,
                          int references)
{
    const int i = get_global_id(0);
    if (i < n) {
        const uint time = spikes[i];
        for (int j = 0; j < references; j++)
            atomic_inc(&lags[(time - reference[j]) % 500]);
    }
}
